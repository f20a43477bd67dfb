"""The items of recent responses, for clients that send back only their ids."""

import json
import threading

from cachetools import LRUCache

from deliberate_decoding.core.errors import InvalidInputError
from deliberate_decoding.server.errors import Json, RefusedError
from deliberate_decoding.server.guards import MAX_BODY_BYTES

KEPT_BYTES = 64_000_000


class RecentItems:
    """In memory only. An id cannot be guessed, so only the client that was given an item can name it."""

    def __init__(self) -> None:
        self._items: LRUCache[str, str] = LRUCache(KEPT_BYTES, getsizeof=len)
        self._lock = threading.Lock()

    def keep(self, item: Json) -> None:
        with self._lock:
            self._items[item["id"]] = json.dumps(item)

    def written_out(self, items: list[Json]) -> list[Json]:
        """With each reference replaced by its item."""
        texts = {at: self._find(str(item.get("id"))) for at, item in enumerate(items) if _is_reference(item)}
        if sum(map(len, texts.values())) > MAX_BODY_BYTES:
            raise RefusedError(413, f"input: the items that it names take over {MAX_BODY_BYTES:,} bytes")
        return [json.loads(texts[at]) if at in texts else item for at, item in enumerate(items)]

    def _find(self, name: str) -> str:
        with self._lock:
            if text := self._items.get(name):
                return text
        raise InvalidInputError(
            f"input: this server does not hold the item {name[:80]}; "
            "send the item itself, as clients do with store set to false"
        )


def _is_reference(item: Json) -> bool:
    """Its type may be left out, as a message's may."""
    return item.get("type") == "item_reference" or not (item.get("type") or "role" in item)
