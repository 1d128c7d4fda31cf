import pytest
import torch
from pydantic import BaseModel

from studyline import InputError
from studyline.learning import weights
from studyline.learning.weights import load_weights, part_of, save_weights


class Shape(BaseModel):
    width: int


def test_tied_and_transposed_weights_come_back_with_their_description(tmp_path):
    matrix = torch.arange(6.0).reshape(2, 3)
    tensors = {"in.weight": matrix, "inner.weight": matrix, "out.weight": matrix.T}
    for name in "ab":
        save_weights(tmp_path / name, tensors, Shape(width=3))
    loaded, shape = load_weights(tmp_path / "a", Shape)
    torch.testing.assert_close(loaded, tensors)
    assert shape == Shape(width=3)
    assert list(part_of(loaded, "in")) == ["weight"]
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_other_files_are_refused_by_name(tmp_path, monkeypatch):
    (tmp_path / "text").write_text("no weights")
    save_weights(tmp_path / "another's", {}, {"depth": 2})
    for name in ("text", "another's", "absent"):
        with pytest.raises(InputError, match=f"{name}: expected an encoder"):
            load_weights(tmp_path / name, Shape, "an encoder")
    monkeypatch.setattr(weights, "_FORMAT", 0)
    with pytest.raises(InputError, match="later Studyline"):
        load_weights(tmp_path / "another's")
