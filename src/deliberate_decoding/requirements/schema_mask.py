"""The mask for a schema. What no mask can keep is left out of it, and is checked afterwards."""

import json

from deliberate_decoding.backends.grammar import check_usable
from deliberate_decoding.core.constraints import Constraint
from deliberate_decoding.requirements.schema_formats import OF_FORMAT, STANDARD, whole
from deliberate_decoding.requirements.schema_parts import followed, members, parts_of
from deliberate_decoding.requirements.schema_portable import portable


def mask_for(schema_json: str, *, of_pydantic: bool) -> Constraint:
    root = json.loads(schema_json)
    for part in parts_of(root):
        if pattern := (OF_FORMAT | STANDARD).get(part.get("format", "")):
            part.setdefault("allOf", []).append({"pattern": whole(pattern)})
        is_a_set = part.get("uniqueItems") and "prefixItems" not in part
        if is_a_set and (choices := members(followed(root, part.get("items")))):
            part["maxItems"] = min(len(choices), part.get("maxItems", len(choices)))
    local = json.dumps(root, ensure_ascii=False)
    constraint = Constraint(schema=portable(schema_json), local_schema=local, of_pydantic=of_pydantic)
    check_usable(constraint, "the schema")
    return constraint
