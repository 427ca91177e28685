"""Running many seeds on all cores, so that a long benchmark can be stopped and taken up again."""

import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path


def add_options(parser):
    parser.add_argument("--keep", type=Path, help="a file that holds finished seeds; delete it when halfmax changes")


def results(function, count, arguments, options):
    """`function(seed, *arguments)` for each seed below `count`."""
    key, done = [function.__name__, *arguments], {}
    if options.keep and options.keep.exists():
        entries = map(json.loads, options.keep.read_text().splitlines())
        done = {seed: result for other, seed, result in entries if other == key}
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        running = {seed: pool.submit(function, seed, *arguments) for seed in range(count) if seed not in done}
        for seed, future in running.items():
            done[seed] = future.result()
            if options.keep:
                with options.keep.open("a") as file:
                    print(json.dumps([key, seed, done[seed]], default=lambda number: number.item()), file=file)
    return [done[seed] for seed in range(count)]
