"""Extract network features from image files, through a cache that survives interruption."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tlcore.data.backbones import load_backbone, revision
from tlcore.data.cache import cache_folder, damaged, fingerprint, read_cached
from tlcore.data.images import read_pixels

#: Names what `read_pixels` does. It is part of the key of cached features and of runs.
PREPROCESSING = "bilinear square, central 7/8"
# An interruption loses at most this many rows, and a writer waits this long for another.
_ROWS_A_COMMIT, _SECONDS_TO_WAIT = 32, 600


def extract_features(paths: Sequence[Path], backbone: str = "resnet50", device: str = "cpu") -> np.ndarray:
    """One row of features an image.

    The cache is keyed on each file's bytes, the weights and the preprocessing, so renamed,
    repeated and already finished images cost nothing.
    """
    keys = [hashlib.sha256(Path(path).read_bytes()).digest() for path in paths]
    file = cache_folder() / "features" / f"{fingerprint([revision(backbone), PREPROCESSING])}.sqlite"
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file, timeout=_SECONDS_TO_WAIT)) as db:
            _add_missing(db, dict(zip(keys, paths, strict=True)), backbone, device)
            rows = [db.execute("SELECT row FROM features WHERE image = ?", (key,)).fetchone() for key in keys]
    except sqlite3.DatabaseError as error:
        raise damaged(file, error) from None
    return read_cached(file, lambda _: np.stack([np.frombuffer(row, np.float32) for (row,) in rows]))


def _add_missing(db: sqlite3.Connection, paths: dict[bytes, Path], backbone: str, device: str) -> None:
    db.execute("CREATE TABLE IF NOT EXISTS features (image BLOB PRIMARY KEY, row BLOB)")
    known = {key for (key,) in db.execute("SELECT image FROM features")}
    if missing := {key: path for key, path in paths.items() if key not in known}:
        rows = compute_features(list(missing.values()), backbone, device)
        for count, (key, row) in enumerate(zip(missing, rows, strict=True), 1):
            db.execute("INSERT OR IGNORE INTO features VALUES (?, ?)", (key, row.tobytes()))
            if count % _ROWS_A_COMMIT == 0:
                db.commit()
        db.commit()


def compute_features(paths: Sequence[Path], backbone: str, device: str = "cpu") -> Iterator[np.ndarray]:
    """Yield each image's features, without the cache."""
    import torch

    from tlcore.data.networks import for_inference

    loaded = load_backbone(backbone)
    size, network = loaded.size, for_inference(loaded, device)
    threads = torch.get_num_threads()
    # On a CPU, small batches stay in cache, and one batch a core beats all cores on one batch.
    step = 2 if device == "cpu" else 64

    def run(start: int) -> np.ndarray:
        torch.set_num_threads(1)
        images = np.stack([read_pixels(path, size) for path in paths[start : start + step]])
        with torch.inference_mode():
            return network(torch.from_numpy(images).to(device)).float().cpu().numpy()

    pool = ThreadPoolExecutor(threads)
    try:
        with tqdm(total=len(paths), desc=f"{backbone} features", unit="image", delay=2) as progress:
            for batch in pool.map(run, range(0, len(paths), step)):
                progress.update(len(batch))
                yield from batch
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
