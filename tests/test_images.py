import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from helpers import write_images
from PIL import Image
from sklearn.metrics.pairwise import cosine_similarity

from tlcore.data import features, sift
from tlcore.data.backbones import load_backbone, load_top_blocks
from tlcore.data.cache import DataError, data_folder
from tlcore.data.catalog import IMAGENET_VEHICLES
from tlcore.data.images import read_image, read_pixels
from tlcore.data.newsgroups import load_newsgroups
from tlcore.data.vision import load_images
from tlcore.study.grid import grid
from tlcore.study.study import Study

HOME = [
    f"{domain}/{label}" for domain in ("Art", "Clipart", "Product", "Real World") for label in ("Alarm_Clock", "Bed")
]


@pytest.mark.parametrize(
    ("mode", "suffix"), [("L", "jpg"), ("CMYK", "JPG"), ("P", "gif"), ("RGBA", "png"), ("LA", "png")]
)
def test_colour_modes(mode, suffix, tmp_path):
    Image.new("RGB", (9, 6), (102,) * 3).convert(mode).save(tmp_path / f"x.{suffix}")
    np.testing.assert_allclose(read_image(tmp_path / f"x.{suffix}"), np.full((6, 9, 3), 102), atol=2)


def test_depth_transparency_rotation_and_truncation(tmp_path):
    Image.fromarray(np.full((4, 4), 2**15, np.uint16)).save(tmp_path / "deep.png")
    Image.new("RGBA", (4, 4), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert [read_image(tmp_path / name).getpixel((0, 0))[0] for name in ("deep.png", "clear.png")] == [128, 255]
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.effect_noise((90, 60), 50).save(tmp_path / "turned.jpg", exif=exif)
    assert read_image(tmp_path / "turned.jpg").size == (60, 90)
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "turned.jpg").read_bytes()[:900])
    with pytest.raises(DataError, match=r"cut\.jpg"):
        read_image(tmp_path / "cut.jpg")


def test_extra_levels_and_litter_are_seen_through(tmp_path):
    write_images(
        tmp_path / "x",
        [f"{d}/images/{c}" for d in ("Amazon", "dslr", "webcam") for c in ("back_pack", "mug")],
        suffix=".JPG",
    )
    write_images(tmp_path / "x", ["__MACOSX/amazon/images/junk"])
    for name in (".DS_Store", "Thumbs.db", "._0.jpg"):
        (tmp_path / "x/dslr/images/mug" / name).write_text("junk")
    corpus = load_images("office31", tmp_path / "x")
    assert (len(corpus.X), set(corpus.label)) == (24, {"backpack", "mug"})


def test_office_home_reads_alike_from_folders_an_archive_and_parquet(tmp_path):
    root = tmp_path / "home/OfficeHomeDataset_10072016"
    write_images(root, HOME, 2)
    rows = [
        {"image": {"bytes": f.read_bytes(), "path": f.name}, "domain": f.parts[-3], "label": int(f.parts[-2] == "Bed")}
        for f in root.rglob("*.jpg")
    ]
    info = {"info": {"features": {"label": {"names": ["Alarm_Clock", "Bed"]}}}}
    pq.write_table(pa.Table.from_pylist(rows, metadata={"huggingface": json.dumps(info)}), tmp_path / "train.parquet")
    forms = (root, shutil.make_archive(tmp_path / "home", "zip", root.parent), tmp_path / "train.parquet")
    first, *others = (
        [(d, label, path.read_bytes()) for d, label, path in zip(c.domain, c.label, c.X, strict=True)]
        for c in (load_images("office-home", form) for form in forms)
    )
    assert len(first) == 16
    assert others == [first, first]


def test_office_home_and_alexnet_run_frozen_and_fine_tuned():
    write_images(data_folder() / "office-home", HOME, 3)
    setting = ("office-home", "unsupervised", "MultiDTNN", {"max_iter": 4, "batch_size": 4})
    frozen = grid(*setting, tasks="Ar+Cl->Rw", backbone="random:alexnet")
    tuned = grid(*setting, tasks="Ar->Rw", backbone="finetune:random:alexnet")
    assert Study(jobs=1).run(frozen + tuned).accuracy.tolist() == [100, 100]


def test_sift_words_are_the_same_from_bytes_and_from_floats(monkeypatch):
    descriptors = np.random.RandomState(0).randint(256, size=(700, 128)).astype(np.uint8)
    exact = ((descriptors[:, None].astype(int) - descriptors[:40]) ** 2).sum(axis=2).argmin(axis=1)
    assert (sift._nearest(descriptors, descriptors[:40]) == exact).all()
    monkeypatch.setattr(sift, "multiplies_bytes", lambda: False)
    assert (sift._nearest(descriptors, descriptors[:40]) == exact).all()


def test_imagenet_classes_become_seeded_sift_words():
    write_images(data_folder() / "imagenet", list(IMAGENET_VEHICLES), 4, ".JPEG", 64)
    paths = sorted(data_folder().rglob("*.JPEG"))
    first, again, other = (sift.bag_of_words(paths, 20, seed).toarray() for seed in (0, 0, 1))
    assert set(first.sum(axis=1)) == {169}
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    census = Study().summaries("census", "imagenet", "paper", "D1->D2").iloc[0]
    assert (census.classes, census.features, census.shared_rows) == ([4, 4], 1000, 4)


@pytest.mark.parametrize("name", ["random:resnet18", "random:torchvision:resnet18", "random:dinov2"])
def test_the_tuned_extractor_gives_the_plain_networks_features(name, tmp_path):
    write_images(tmp_path, ["a"], 2)
    paths = sorted(tmp_path.glob("a/*"))
    with torch.no_grad():
        plain = load_backbone(name)(torch.from_numpy(np.stack([read_pixels(path, 224) for path in paths])))
    np.testing.assert_allclose(list(features.compute_features(paths, name)), plain, atol=1e-3)


def test_extraction_resumes_and_is_keyed_on_content(tmp_path, monkeypatch):
    write_images(tmp_path, ["a"], 40)
    paths, asked = sorted(tmp_path.glob("a/*")), []

    def compute(files, backbone, device):
        asked.append(len(files))
        for number, file in enumerate(files):
            if number == 35:
                raise KeyboardInterrupt
            yield np.float32([file.stat().st_size])

    monkeypatch.setattr(features, "compute_features", compute)
    with pytest.raises(KeyboardInterrupt):
        features.extract_features(paths)
    paths.append(shutil.copy(paths[0], tmp_path / "renamed.jpg"))
    assert features.extract_features(paths).ravel().tolist() == [path.stat().st_size for path in paths]
    features.extract_features(paths[:3], "resnet18")
    assert asked == [40, 8, 3]


@pytest.mark.filterwarnings("ignore:This copy of 20news differs")
def test_posts_lose_their_header(tmp_path):
    (tmp_path / "n").mkdir()
    (tmp_path / "n/vocabulary.txt").write_text("subject\ncaf\nword\n")
    for split in ("train", "test"):
        (tmp_path / f"n/20news-bydate-{split}/g").mkdir(parents=True)
        (tmp_path / f"n/20news-bydate-{split}/g/1").write_bytes(b"Subject: word\n\nWord, word2 caf\xe9 a")
    assert load_newsgroups(tmp_path / "n").X.toarray().tolist() == [[0, 1, 2]] * 2


def test_resnet50_agrees_with_reference_features(real_data):
    real_data("office-resnet50")
    reference, corpus = np.load(data_folder() / "office-resnet50/dslr.npz"), load_images("office31")
    paths = {"/".join(path.parts[-2:]): path for path in corpus.X[corpus.domain == "dslr"]}
    ours = features.extract_features([paths[name] for name in reference["name"][::100]])
    assert cosine_similarity(ours, reference["X"][::100].astype(float)).diagonal().min() > 0.99


def test_the_top_blocks_finish_what_the_lower_ones_start(tmp_path):
    write_images(tmp_path, ["a", "b"], count=2)
    paths, name = sorted(tmp_path.rglob("*.jpg")), "random:mobilenet"
    whole, lower = (features.extract_features(paths, part) for part in (name, f"lower:{name}"))
    with torch.no_grad():
        np.testing.assert_allclose(
            load_top_blocks(name)(torch.from_numpy(lower)), whole, rtol=1e-3, atol=1e-3 * whole.max()
        )
    with pytest.raises(ValueError, match="only timm's MobileNetV3"):
        load_top_blocks("random:test_resnet")


def test_a_damaged_cache_is_named(tmp_path):
    write_images(tmp_path, ["a"], count=1)
    features.extract_features([tmp_path / "a/0.jpg"], "random:test_resnet")
    (file,) = tmp_path.glob("cache/features/*.sqlite")
    file.write_bytes(b"not a database" * 100)
    with pytest.raises(DataError, match=f"{file.name}.*delete it"):
        features.extract_features([tmp_path / "a/0.jpg"], "random:test_resnet")
