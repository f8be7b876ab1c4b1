"""Extract network features from image files, through a cache that survives interruption."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
from tqdm import tqdm

from tlcore.data.backbones import load_backbone, revision
from tlcore.data.cache import cache_folder, damaged, fingerprint, read_cached
from tlcore.data.images import may_be_deep, read_pixels

#: Names what `read_pixels` does. It is part of the key of cached features and of runs.
PREPROCESSING = "bilinear square, central 7/8"
_DEEP_IMAGES = b"white at a power of two"
# On a CPU, small batches stay in cache, and one batch a core beats all cores on one batch.
_CPU_BATCH, _GPU_BATCH = 2, 64
# An interruption loses at most this many rows, and a writer waits this long for another.
_ROWS_A_COMMIT, _SECONDS_TO_WAIT = 32, 600


def extract_features(paths: Sequence[Path], backbone: str = "resnet50", device: str = "cpu") -> np.ndarray:
    """One row of features an image.

    The cache is keyed on each file's bytes, the weights, the preprocessing and the kind of device, so renamed,
    repeated and already finished images cost nothing.
    """
    keys = list(map(_key, paths))
    kind = [] if device == "cpu" else [device.partition(":")[0]]  # a GPU rounds differently
    file = cache_folder() / "features" / f"{fingerprint([revision(backbone), PREPROCESSING, *kind])}.sqlite"
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(file, timeout=_SECONDS_TO_WAIT)) as db:
            _add_missing(db, dict(zip(keys, paths, strict=True)), backbone, device)
            rows = [db.execute("SELECT row FROM features WHERE image = ?", (key,)).fetchone() for key in keys]
    except sqlite3.DatabaseError as error:
        raise damaged(file, error) from None
    return read_cached(file, lambda _: np.stack([np.frombuffer(row, np.float32) for (row,) in rows]))


def _key(path: Path) -> bytes:
    """A hash of the file, and of how it is brought to bytes if it is deep."""
    return hashlib.sha256(Path(path).read_bytes() + (_DEEP_IMAGES if may_be_deep(path) else b"")).digest()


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
    on_cpu = device == "cpu"

    def pixels(path: Path) -> np.ndarray:
        return read_pixels(path, size)

    def through_network(images: Iterable[np.ndarray]) -> np.ndarray:
        with torch.inference_mode():
            return network(torch.from_numpy(np.stack(list(images))).to(device)).float().cpu().numpy()

    def on_one_core(batch: Sequence[Path]) -> np.ndarray:
        torch.set_num_threads(1)
        return through_network(map(pixels, batch))

    step = _CPU_BATCH if on_cpu else _GPU_BATCH
    batches, pool = [paths[start : start + step] for start in range(0, len(paths), step)], ThreadPoolExecutor(threads)
    # Only this thread drives a GPU, and the others decode its images.
    done = pool.map(on_one_core, batches) if on_cpu else (through_network(pool.map(pixels, b)) for b in batches)
    try:
        with tqdm(total=len(paths), desc=f"{backbone} features", unit="image", delay=2) as progress:
            for batch in done:
                progress.update(len(batch))
                yield from batch
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
