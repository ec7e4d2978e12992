"""data.yaml, the index of a YOLO dataset."""

from collections.abc import Mapping, Sequence

import yaml


def data_yaml(names: Sequence[str], places: Mapping[str, str], comment: str | None = None) -> str:
    """`places` gives each split's folder or list of images.

    There is no "path" key, so Ultralytics looks beside the file, wherever its folder is moved.
    """
    entries = yaml.safe_dump({**places, "names": dict(enumerate(names))}, allow_unicode=True, sort_keys=False)
    return f"# {comment}\n{entries}" if comment else entries
