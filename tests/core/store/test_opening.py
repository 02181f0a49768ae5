import os
import subprocess
import sys

import pytest

from foldin.core.errors import InvalidInput
from foldin.core.settings import Settings
from foldin.core.store.opening import open_store, store_folder


@pytest.mark.parametrize(
    "url",
    [
        "postgres://me:hunter2@127.0.0.1/db",
        "redis://me:hunter2/x@127.0.0.1",
        "redis://me:hunter2#x@127.0.0.1",
        "redis://me:hunter2?x@127.0.0.1",
        "redis:/:hunter2@127.0.0.1",
        '"redis://:hunter2@127.0.0.1"',
        "redis://:hunter2@127.0.0.1:1/name",
        "redis://:hunter2@127.0.0.1:1?unknown=1",
        "redis://:hunter2@127.0.0.1:1?max_connections=5",
        "redis://:hunter2@127.0.0.1:1,",
        "redis+sentinel://:hunter2@127.0.0.1:1",
        "redis+sentinel://me:1/hunter2@127.0.0.1:1",
        "redis+sentinel://127.0.0.1:1/main/x?sentinel_password=hunter2",
        "redis+sentinel://127.0.0.1:1/main?sentinel_password=hunter2#x",
        "redis+cluster://:hunter2@127.0.0.1:1",
        "redis//:hunter2@127.0.0.1:1",
        "redis//127.0.0.1",
        "//:hunter2@127.0.0.1:1",
        ":hunter2@127.0.0.1:1",
        "hunter2@127.0.0.1",
        "127.0.0.1:1",
    ],
)
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(InvalidInput, match="redis://") as caught:
        open_store(Settings(store=url))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("folder", ["redis", "data/shop", "./10:30", "../a@b", "/a:b", "~/a@b"])
def test_a_path_is_a_folder(folder):
    assert store_folder(Settings(store=folder)).name == folder.rpartition("/")[2]


def test_a_file_is_no_store(tmp_path):
    (tmp_path / "ratings.csv").touch()
    with pytest.raises(InvalidInput, match="is a file"):
        open_store(Settings(store=str(tmp_path / "ratings.csv")))
    with pytest.raises(InvalidInput, match="cannot create"):
        open_store(Settings(store=str(tmp_path / "ratings.csv" / "store")))


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write to any folder")
def test_an_unwritable_folder_is_explained(tmp_path):
    (tmp_path / "store").mkdir(mode=0o500)
    with pytest.raises(InvalidInput, match="cannot write"):
        open_store(Settings(store=str(tmp_path / "store")))


def test_only_the_driver_in_use_is_imported(store_url):
    program = (
        "import sys; from foldin.core.settings import Settings;"
        "from foldin.core.store.opening import open_store;"
        "open_store(Settings(store=sys.argv[1])); print(*{'apsw', 'redis'} & set(sys.modules))"
    )
    imported = subprocess.check_output([sys.executable, "-c", program, store_url], text=True)
    assert imported.split() == ["redis" if store_url.startswith("redis:") else "apsw"]
