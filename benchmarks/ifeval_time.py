"""The time of a deliberate IFEval answer over a plain one's, each written alone. Takes IFEval's file."""

import json
import sys
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.evaluation.ifeval import read_tasks

ROWS = slice(0, 130, 13)


def main(data: Path) -> None:
    """The first answers also read the examples of rules, which a decoder that stays loaded does once."""
    decoder = DeliberateDecoder.from_pretrained()
    decoder.run("Hello.", plain=True, max_tokens=4)
    seconds = [
        [decoder.run(task.prompt, plain=plain, **task.options).seconds for plain in (False, True)]
        for task in read_tasks(data)[ROWS]
    ]
    ours, plain = map(sum, zip(*seconds, strict=True))
    summary = {"benchmark": "ifeval_time", "time_ratio": ours / plain, "count": len(seconds)}
    print(json.dumps(summary | {"seconds": seconds}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
