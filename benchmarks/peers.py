"""The same work done by tlcore and by a peer."""

import time

import numpy as np
import torch
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize
from torch import Tensor, nn

import tlcore
from benchmarks import autoencoder
from benchmarks.meter import Cost, apart, meter, pair
from tlcore.data.features import compute_features
from tlcore.data.vision import load_images
from tlcore.methods.numerics.scaling import Scaler
from tlcore.methods.numerics.tensors import times_transposed

_STEPS = 440  # ten of skada's epochs on Amazon
_IMAGES = 320
# Both sides train this head on these batches.
_HEAD = {"n_hidden": 256, "batch_size": 64, "scaling": "none"}


def _office() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    task = tlcore.load_task("office31", "A->W", backbone="resnet50")
    y = task.y.copy()
    y[task.scored] = task.y_true
    return Scaler(task.X)(task.X), y, task.sample_domain


def _tca(ours: bool) -> tuple[Cost, float]:
    from skada import TransferComponentAnalysisAdapter

    X, y, domain = _office()
    model = tlcore.TCA(scaling="none") if ours else TransferComponentAnalysisAdapter("linear", n_components=30, mu=1)
    with meter() as cost:
        Z = model.fit_transform(X, np.where(domain < 0, -1, y), sample_domain=np.where(domain < 0, -1, 1))
    Z = normalize(Z)
    return cost, 100 * KNeighborsClassifier(1).fit(Z[domain >= 0], y[domain >= 0]).score(Z[domain < 0], y[domain < 0])


class _Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Sequential(nn.Linear(2048, 256), nn.ReLU())
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(256, 31))

    def forward(self, x: Tensor, sample_weight: None = None) -> Tensor:
        return self.output(self.hidden(x))


def _our_steps(name: str) -> tuple[Cost, float]:
    """The time of the adapting steps of a fit: the whole, less a fit of its first third."""
    X, y, domain = _office()
    same = {"n_kernels": 33, "kernel_ratio": 2**0.5, "match_logits": False} if name == "DAN" else {"layer": "hidden"}
    tlcore.SourceOnly(max_iter=20).fit(X, y, domain)
    with meter() as half:
        tlcore.SourceOnly(max_iter=_STEPS // 2, **_HEAD).fit(X, y, domain)
    with meter() as whole:
        model = getattr(tlcore, name)(max_iter=3 * _STEPS // 2, random_state=0, **_HEAD, **same).fit(X, y, domain)
    return {"seconds": (whole["seconds"] - half["seconds"]) / _STEPS}, 100 * model.score(X[domain < 0], y[domain < 0])


def _their_steps(name: str) -> tuple[Cost, float]:
    from skada import deep

    X, y, domain = _office()
    torch.manual_seed(0)
    options = {
        "batch_size": 64,
        "max_epochs": 11,
        "lr": 0.01,
        "optimizer__momentum": 0.9,
        "optimizer__weight_decay": 5e-4,
    }
    net = {"DAN": deep.DAN, "DeepCORAL": deep.DeepCoral}[name](
        _Head(), "hidden", train_split=None, verbose=0, **options
    )
    sides = np.where(domain < 0, -1, 1)
    net.fit(8 * X, y * (domain >= 0), sample_domain=sides)
    epochs = net.history[1:]  # the first warms up
    cost = {"seconds": sum(epoch["dur"] for epoch in epochs) / sum(len(epoch["batches"]) for epoch in epochs)}
    return cost, 100 * np.mean(net.predict(8 * X[domain < 0], sample_domain=sides[domain < 0]) == y[domain < 0])


def _floor() -> float:
    """Milliseconds for a step's two large products alone."""
    x, weight, slope = torch.randn(128, 2048), torch.randn(256, 2048), torch.randn(128, 256)
    times = []
    for _ in range(200):
        started = time.perf_counter()
        times_transposed(x, weight), times_transposed(slope.T, x.T)
        times.append(time.perf_counter() - started)
    return 1000 * float(np.median(times))


def _resnet(ours: bool) -> tuple[Cost, np.ndarray]:
    import timm
    from PIL import Image
    from torchvision import transforms

    paths = list(load_images("office31").X[::12][:_IMAGES])
    steps = [transforms.Resize((256, 256)), transforms.CenterCrop(224), transforms.ToTensor()]
    prepare = transforms.Compose(
        [*steps, transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)]
    )
    with meter() as cost:
        if ours:
            rows = list(compute_features(paths, "resnet50"))
        else:
            network, rows = timm.create_model("resnet50.tv_in1k", pretrained=True, num_classes=0).eval(), []
            for start in range(0, len(paths), 32):
                images = torch.stack([prepare(Image.open(path).convert("RGB")) for path in paths[start : start + 32]])
                with torch.inference_mode():
                    rows += list(network(images).numpy())
    return cost, normalize(rows)


def measure() -> list[Cost]:
    rows = apart(autoencoder.measure)
    (ours, accuracy), (theirs, peer_accuracy) = apart(_tca, True), apart(_tca, False)
    check = f"1-NN scores {accuracy:.1f} on ours and {peer_accuracy:.1f} on theirs."
    rows.append(pair("TCA, Office-31 A→W, 30 components", "skada", ours, theirs, check))
    floor = apart(_floor)
    for name, work in {"DAN": "A DAN step, 33 kernels", "DeepCORAL": "A DeepCORAL step"}.items():
        (ours, accuracy), (theirs, peer_accuracy) = apart(_our_steps, name), apart(_their_steps, name)
        check = (
            f"One head and batch size, with the penalty on the hidden layer. Accuracy on A→W is {accuracy:.1f} against "
            f"{peer_accuracy:.1f}; ours trains on labels first. The two large products alone take {floor:.2f} ms."
        )
        rows.append(pair(work, "skada.deep", ours, theirs, check))
    (ours, features), (theirs, peer_features) = apart(_resnet, True), apart(_resnet, False)
    check = f"The least cosine between the two sides' features is {(features * peer_features).sum(axis=1).min():.6f}."
    return [*rows, pair(f"ResNet-50 features of {_IMAGES} JPEG files", "an eager timm loop", ours, theirs, check)]
