"""Saving the edited scene."""

import os
import threading
from copy import deepcopy
from functools import partial
from pathlib import Path

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.user_text import file_stem
from vdsim_ros.view.desk import Desk
from vdsim_ros.view.draft import Edits, Keys
from vdsim_ros.view.panels import html
from vdsim_ros.view.saving import checked_text, target_file, write_scene


class SavePanel:
    """The check runs beside the view, since it builds the whole simulation."""

    def __init__(self, desk: Desk) -> None:
        self._desk, page = desk, desk.page
        stem = file_stem(f"my_{desk.running.keys['id'].removeprefix('scene.')}")
        self._name = page.gui.add_text("File name", f"{stem}.yaml")
        self._button = page.button("Save", self._save)
        page.button(
            "Discard the edits",
            partial(page.ask, "Discard all edits, and start again?", "Discard", desk.draft.discard),
            color="gray",
        )
        self._status = page.gui.add_html("")
        self._news, self._is_bad = f"Scenes are saved in {desk.folder}", False

    def update(self) -> None:
        unsaved = "" if self._desk.draft.is_saved else html.note("There are unsaved edits.")
        if undone := self._desk.draft.undone():
            words = f"The simulation lacks the edits of {', '.join(undone[:10])}."
            unsaved += html.note(f"{words} Save writes them, and Reset applies them.")
        self._status.content = html.note(self._news, is_bad=self._is_bad) + unsaved

    def _save(self) -> None:
        file = target_file(self._desk.folder, self._name.value)
        if os.path.lexists(file):
            self._desk.page.ask(
                f"{file} exists. Replace it?", "Replace", partial(self._begin, file, replace=True)
            )
        else:
            self._begin(file, replace=False)

    def _begin(self, file: Path, *, replace: bool) -> None:
        draft = self._desk.draft
        work = (file, draft.scene_keys(), deepcopy(draft.edits), self._desk.source_file(), replace)
        self._button.disabled, self._news, self._is_bad = True, f"Checking {file.name}…", False
        threading.Thread(target=self._write, args=work, daemon=True).start()

    def _write(
        self, file: Path, keys: Keys, edits: Edits, source: Path | None, replace: bool
    ) -> None:
        try:
            write_scene(file, checked_text(keys, source), replace=replace)
        except (SceneError, RunError, OSError) as error:
            self._desk.page.later(partial(self._end, f"Not saved: {error}", None))
        else:
            self._desk.page.later(partial(self._end, f"Saved {file}", edits))

    def _end(self, news: str, saved: Edits | None) -> None:
        self._button.disabled, self._news, self._is_bad = False, news, saved is None
        if saved:
            self._desk.draft.mark_saved(saved)
