"""Saving the edited scene."""

import os
import threading
from copy import deepcopy
from functools import partial
from pathlib import Path

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import Edits
from vdsim_ros.view.panels import html
from vdsim_ros.view.saving import checked_scene, target_file, write_scene

_SAVED_S = 30.0
_MOST_WARNINGS = 5


class SavePanel:
    """Save and Discard. A result is announced over the picture, as this may be out of sight."""

    def __init__(self, context: ViewContext) -> None:
        self._context, page = context, context.page
        stem = file_stem(f"my_{context.live.keys['id'].removeprefix('scene.')}")
        self._status = page.gui.add_html("")
        self._name = page.gui.add_text("File name", f"{stem}.yaml")
        self._button = page.button("Save", self._save)
        question = "Discard all edits, and start again?"
        discard = partial(page.confirm, question, "Discard", context.draft.discard)
        page.button("Discard the edits", discard, "gray")

    def update(self) -> None:
        draft = self._context.draft
        unsaved = "" if draft.edits == draft.saved_edits else html.note("There are unsaved edits.")
        if undone := draft.undone():
            words = f"The simulation lacks the edits of {', '.join(undone[:10])}."
            unsaved += html.note(f"{words} Save writes them, and Reset applies them.")
        self._status.content = html.note(f"Scenes are saved in {self._context.folder}") + unsaved

    def _save(self) -> None:
        try:
            file = target_file(self._context.folder, self._name.value)
        except SceneError as error:
            self._refuse(str(error))
            return
        if os.path.lexists(file):
            overwrite = partial(self._begin, file, replace=True)
            self._context.page.confirm(f"{file} exists. Replace it?", "Replace", overwrite)
        else:
            self._begin(file, replace=False)

    def _begin(self, file: Path, *, replace: bool) -> None:
        """Checks and writes on a thread, since the checks take seconds."""
        draft, page = self._context.draft, self._context.page
        keys, edits, source = draft.scene_keys(), deepcopy(draft.edits), self._context.source_file()

        def write() -> None:
            try:
                text, warnings = checked_scene(keys, source)
                write_scene(file, text, replace=replace)
            except (SceneError, RunError, OSError) as error:
                page.later(partial(self._refuse, str(error)))
            else:
                page.later(partial(self._saved, file, edits, warnings))

        self._button.disabled = True
        page.announce("Saving", f"Checking {file.name}…", "gray")
        threading.Thread(target=write, daemon=True).start()

    def _refuse(self, reason: str) -> None:
        self._button.disabled = False
        self._context.page.announce("Not saved", reason, "red")

    def _saved(self, file: Path, edits: Edits, warnings: list[str]) -> None:
        self._button.disabled = False
        self._context.draft.saved_edits = edits
        if warnings:
            more = f"; and {len(warnings) - _MOST_WARNINGS} more" * (len(warnings) > _MOST_WARNINGS)
            words = f"Saved {file}, but {'; '.join(warnings[:_MOST_WARNINGS])}{more}"
            self._context.page.announce("The scene has problems", words, "orange")
        else:
            self._context.page.announce("Done", f"Saved {file}", "green", _SAVED_S)
