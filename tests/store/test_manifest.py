import errno
import hashlib
import json
import os
import signal
import subprocess
import sys
from itertools import count

import pytest

from topicchains.errors import InputError, StorageError
from topicchains.store import atomic
from topicchains.store.atomic import write_atomically
from topicchains.store.manifest import read_manifest, stage_outputs

MANIFEST = ".topicchains-export.json"
# Kills itself before file system operation number argv[2].
KILLED_WRITER = """
import os, signal, sys
from itertools import count
from pathlib import Path
from topicchains.store.manifest import stage_outputs

operations = count()
def kill_before_operation(event, arguments):
    if event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir") and next(operations) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_before_operation)
with stage_outputs(Path(sys.argv[1]), "export", remove_stale=True) as staging:
    for name in ("a.csv", "new.csv"):
        staging(name).write_text("second")
"""


def publish(directory, files, owner="export", **options):
    with stage_outputs(directory, owner, **{"remove_stale": True} | options) as staging:
        for name, text in files.items():
            with write_atomically(staging.directory / name) as temporary:
                temporary.write_text(text)


def read_files(directory):
    files = (path for path in directory.rglob("[!.]*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_text() for path in files}


def list_hidden_names(directory):
    return sorted(path.name for path in directory.rglob(".*"))


def test_only_unedited_stale_outputs_are_removed(tmp_path):
    publish(tmp_path, {"page.md": "1", "tables/stale.csv": "1", "tables/edited.csv": "1"})
    (tmp_path / "tables/edited.csv").write_text("edit")
    (tmp_path / "tables/user.csv").write_text("user")
    publish(tmp_path, {"page.md": "2"})
    assert read_files(tmp_path) == {"page.md": "2", "tables/edited.csv": "edit", "tables/user.csv": "user"}


def test_edited_output_is_replaced_only_with_force(tmp_path):
    publish(tmp_path, {"a.csv": "1", "b.csv": "1"})
    (tmp_path / "b.csv").write_text("edit")
    with pytest.raises(InputError, match=r"b\.csv has been edited"):
        publish(tmp_path, {"a.csv": "2", "b.csv": "2"})
    assert read_files(tmp_path) == {"a.csv": "1", "b.csv": "edit"}
    publish(tmp_path, {"a.csv": "2", "b.csv": "2"}, force=True)
    assert read_files(tmp_path) == {"a.csv": "2", "b.csv": "2"}


def test_every_edit_gets_its_own_backup(tmp_path, caplog):
    publish(tmp_path, {"fits.md": "0", "tables/t.csv": "0"})
    (tmp_path / "tables/t.csv").write_text("table edit")
    for version in "12":
        (tmp_path / "fits.md").write_text(f"edit {version}")
        publish(tmp_path, {"fits.md": version}, back_up_edits=True)
    backups = {"backups/fits.1.md": "edit 1", "backups/fits.2.md": "edit 2"}
    backups["backups/tables/t.1.csv"] = "table edit"
    assert read_files(tmp_path) == {"fits.md": "2", **backups}
    assert set(read_manifest(tmp_path, "backups")) == set(backups)
    assert "fits.2.md" in caplog.text


def test_manifest_of_release_0_1_is_read(tmp_path):
    (tmp_path / "old.csv").write_text("1")
    (tmp_path / MANIFEST).write_text(json.dumps({"old.csv": hashlib.sha256(b"1").hexdigest()}))
    publish(tmp_path, {"new.csv": "2"})
    assert read_files(tmp_path) == {"new.csv": "2"}


def test_study_results_of_release_0_1_are_backed_up_unless_unchanged(tmp_path):
    files = {"fits.md": "possible edit", "stale.csv": "old", "same.csv": "same"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    listing = tmp_path / ".study/results/summary-0123456789.txt"
    listing.parent.mkdir(parents=True)
    listing.write_text("".join(f"{name}\n" for name in files))
    publish(tmp_path, {"fits.md": "new", "same.csv": "same"}, "summary", back_up_edits=True)
    assert read_files(tmp_path / "backups") == {"fits.1.md": "possible edit", "stale.1.csv": "old"}
    assert not (tmp_path / "stale.csv").exists()


def test_rerun_succeeds_and_cleans_up_after_a_kill_at_every_operation(tmp_path):
    for operation in count():
        directory = tmp_path / str(operation)
        publish(directory, {"a.csv": "first", "stale.csv": "first"})
        writer = subprocess.run([sys.executable, "-c", KILLED_WRITER, directory, str(operation)])
        publish(directory, {"a.csv": "third", "b.csv": "third"})
        assert read_files(directory) == {"a.csv": "third", "b.csv": "third"}
        assert list_hidden_names(directory) == [MANIFEST]
        if writer.returncode != -signal.SIGKILL:
            break
    assert writer.returncode == 0 and operation > 10


def test_concurrent_runs_keep_each_others_files(tmp_path):
    with stage_outputs(tmp_path, "export") as staging, write_atomically(tmp_path / "c.h5") as temporary:
        staging("a.csv").write_text("a")
        temporary.write_text("c")
        publish(tmp_path, {"b.csv": "b"}, remove_stale=False)
    assert read_files(tmp_path) == {"a.csv": "a", "b.csv": "b", "c.h5": "c"}
    assert set(read_manifest(tmp_path, "export")) == {"a.csv", "b.csv"}


def test_temporary_files_of_other_hosts_are_removed_only_when_old(tmp_path):
    recent, old = (f".a.h5.00000000-1-0000000{digit}.tmp" for digit in "01")
    legacy, foreign = ".b.h5.0123abcd.tmp", ".notes.0123abcd.tmp"
    for name in (recent, old, legacy, foreign):
        (tmp_path / name).touch()
        if name != recent:
            modified = (tmp_path / name).stat().st_mtime - atomic.MAX_TEMPORARY_AGE_SECONDS - 60
            os.utime(tmp_path / name, (modified, modified))
    with write_atomically(tmp_path / "b.h5") as temporary:
        temporary.touch()
    assert list_hidden_names(tmp_path) == [recent, foreign]


def test_failed_write_names_the_output_and_leaves_nothing(tmp_path):
    with (
        pytest.raises(StorageError) as raised,
        stage_outputs(tmp_path / "out", "export") as staging,
        write_atomically(staging("a.csv")),
    ):
        raise OSError(errno.EFBIG, "File too large")
    assert str(raised.value) == f"cannot write {tmp_path / 'out/a.csv'}: File too large"
    assert not list(tmp_path.iterdir())
