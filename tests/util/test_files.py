import errno
import os
import stat

import pytest

from insulscope._util.files import commit, draft_in, write_whole
from insulscope.errors import UserError


def test_the_content_is_synced_before_the_rename_and_the_folder_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "report.html", []

    def fsync(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), path.exists()))

    monkeypatch.setattr(os, "fsync", fsync)
    write_whole(path, b"new")
    assert synced == [(False, False), (True, True)]


def test_a_folder_that_cannot_be_opened_as_on_windows_is_no_failure(tmp_path, monkeypatch):
    def open_files_only(path, *arguments, real=os.open):
        if path == tmp_path:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, *arguments)

    monkeypatch.setattr(os, "open", open_files_only)
    write_whole(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def fsync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_whole(path := tmp_path / "a", b"old")
    with draft_in(tmp_path) as draft:
        draft.write_bytes(b"new")
        with pytest.raises(FileExistsError):
            commit(draft, path, overwrite=False)
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(UserError, match="No space left"):
        write_whole(path, b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]
