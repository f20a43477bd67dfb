"""From a name to a GGUF file. The Hub is a folder here."""

import huggingface_hub
import pytest

from deliberate_decoding import InvalidInputError, ModelError
from deliberate_decoding.backends.gguf import loading
from deliberate_decoding.backends.gguf.files import is_gguf, locate

FILES = [
    "README.md",
    "m-Q4_K.gguf",
    "m-UD-Q4_K_M.gguf",
    "m-Q4_K_M.gguf",
    "m-BF16.gguf",
    "mmproj-F16.gguf",
    "Q8_0/m-Q8_0-00001-of-00002.gguf",
    "Q8_0/m-Q8_0-00002-of-00002.gguf",
]


@pytest.fixture
def downloads(tmp_path, monkeypatch):
    asked = []

    def download(repository, file):
        asked.append((repository, file))
        (path := tmp_path / file).parent.mkdir(exist_ok=True)
        path.write_bytes(b"GGUF")
        return str(path)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: FILES)
    monkeypatch.chdir(tmp_path)
    return asked


@pytest.mark.parametrize(
    ("name", "files"),
    [("own/m/m-Q4_K.gguf", FILES[1:2]), ("own/m:q4_k_m", FILES[3:4]), ("own/m:Q8_0", FILES[6:])],
)
def test_a_name_on_the_hub_downloads_one_model_whole(downloads, tmp_path, name, files):
    assert is_gguf(name)
    assert locate(name) == tmp_path / files[0]
    assert downloads == [("own/m", file) for file in files]


@pytest.mark.parametrize("repository", ["own/model", "own/model-MTP-GGUF"])
@pytest.mark.parametrize(
    "companion",
    [
        "mtp-m-Q8_0",
        "MTP/m-Q8_0",
        "eagle3-m-Q8_0",
        "dflash-m-Q8_0",
        "dspark-Q8_0",
        "m-DRAFT-Q8_0",
        "m.mmproj-Q8_0",
    ],
)
def test_a_file_that_only_goes_with_a_model_is_never_picked(downloads, monkeypatch, repository, companion):
    files = [f"{companion}.gguf", "a-model-with-a-long-name-Q8_0.gguf"]
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: files)
    assert locate(f"{repository}:Q8_0").name == files.pop()
    with pytest.raises(ModelError, match=f"no Q8_0 file of a whole model.*{companion}"):
        locate(f"{repository}:Q8_0")


def test_a_whole_model_may_have_a_draft_files_word_in_its_name(downloads, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda repository: ["m-MTP-Q8_0.gguf"])
    assert locate("own/m-MTP-GGUF:Q8_0").name == "m-MTP-Q8_0.gguf"


def test_a_kind_that_is_not_there_lists_those_that_are(downloads):
    with pytest.raises(ModelError, match=r"no F16 file.*m-BF16\.gguf"):
        locate("own/m:F16")


@pytest.mark.parametrize("name", ["m.gguf", "./a/b/m.gguf", "a/m.gguf", "a/b/m.gguf", "~/no/such/m.gguf"])
def test_a_missing_local_file_is_not_looked_for_on_the_hub(downloads, tmp_path, name):
    (tmp_path / "a" / "b").mkdir(parents=True)
    with pytest.raises(ModelError, match="no such file"):
        locate(name)
    assert downloads == []


def test_any_file_is_taken_for_gguf_and_no_folder_is(tmp_path):
    (blob := tmp_path / "sha256-1f").touch()
    (folder := tmp_path / "model.gguf").mkdir()
    assert is_gguf(str(blob))
    assert not any(map(is_gguf, [str(folder), "own/model", "x" * 5000, "a\0"]))


def test_a_missing_extra_is_named_before_any_download(downloads, monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: None)
    with pytest.raises(ModelError, match=r"deliberate-decoding\[gguf\]"):
        loading.load_gguf("own/m:Q8_0")
    assert downloads == []


def test_a_precision_is_refused():
    with pytest.raises(InvalidInputError, match="int8"):
        loading.load_gguf("m.gguf", "int8")
