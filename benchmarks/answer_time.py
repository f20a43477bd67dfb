"""The time of a deliberate answer over a plain one's, each written alone. Takes a set and its file."""

import json
import sys
from pathlib import Path

from deliberate_decoding import DeliberateDecoder
from deliberate_decoding.evaluation.ifeval import read_tasks
from deliberate_decoding.evaluation.word_problems import read_problems

SETS = {
    "ifeval": (read_tasks, slice(0, 130, 13), {}),
    "math": (read_problems, slice(0, 40, 7), {"max_tokens": 800}),
}


def main(name: str, data: Path) -> None:
    """The first answers also read the fixed examples, which a decoder that stays loaded does once."""
    read, rows, options = SETS[name]
    decoder = DeliberateDecoder.from_pretrained()
    decoder.run("Hello.", plain=True, max_tokens=4)
    seconds = [
        [decoder.run(task.prompt, plain=plain, **task.options | options).seconds for plain in (False, True)]
        for task in read(data)[rows]
    ]
    ours, plain = map(sum, zip(*seconds, strict=True))
    summary = {"benchmark": f"{name}_time", "time_ratio": ours / plain, "count": len(seconds)}
    print(json.dumps(summary | {"seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
