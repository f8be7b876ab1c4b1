"""The helper modules that lie beside the book's notebooks, importable from any folder.

``notebooks/<paper>/<name>.py`` is ``tlcore.chapters.<paper>.<name>``. Nothing in the package itself imports them.
"""

from tlcore.data.cache import sources_folder

__path__ = [str(sources_folder() / "notebooks")]
