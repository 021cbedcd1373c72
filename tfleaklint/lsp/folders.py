"""The editor's workspace folders. Each is to its files what the working directory is to the command."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pygls.uris import to_fs_path
from pygls.workspace import Workspace

from tfleaklint.paths import canonical
from tfleaklint.project.roots import holds
from tfleaklint.settings import Layer, Settings, SettingsFinder

Table = Mapping[str, object]


def path_of(uri: str) -> str | None:
    """None for a document that is not on disk."""
    path = to_fs_path(uri)
    return canonical(path) if path else None


def workspace_folders(workspace: Workspace) -> list[str]:
    return [path for uri in workspace.folders if (path := path_of(uri))]


def folder_of(path: str, folders: Sequence[str]) -> str:
    """The innermost folder that holds the path. The first one stands in for those that none holds."""
    return max((folder for folder in folders if holds(folder, path)), key=len, default=folders[0])


@dataclass(frozen=True, slots=True)
class EditorSettings:
    """What the editor overrides. A folder that has a table of its own takes that in place of the common one."""

    common: Table = field(default_factory=dict)
    by_folder: Mapping[str, Table] = field(default_factory=dict)

    @classmethod
    def read(cls, options: object) -> EditorSettings | None:
        """None if the options hold nothing of ours. Editors wrap a table in `settings`, in our name, or in both."""
        common = None
        folders = options.get("folders") if isinstance(options, dict) else None
        for wrapper in ("settings", "tfleaklint"):
            if isinstance(options, dict) and wrapper in options:
                options = common = options[wrapper]
        if not isinstance(common, dict):
            return None
        listed = folders.items() if isinstance(folders, dict) else ()
        return cls(common, {path: table for uri, table in listed if isinstance(table, dict) and (path := path_of(uri))})

    def of(self, folder: str) -> Table:
        return self.by_folder.get(folder, self.common)


class FinderByFolder(SettingsFinder):
    """Leaves each path to the finder of its workspace folder."""

    def __init__(self, folders: Sequence[str]) -> None:
        super().__init__(Layer({}, folders[0]), isolated=True)
        self._folders = folders
        self.finders: dict[str, SettingsFinder] = {}

    def for_folder(self, folder: str) -> Settings:
        """The defaults, for a workspace folder that has no finder."""
        finder = self.finders.get(folder_of(folder, self._folders))
        return finder.for_folder(folder) if finder else super().for_folder(folder)
