"""`cptool forget`."""

from pathlib import Path
from typing import Annotated

import typer

from cptool.cli.console import remark
from cptool.cli.options.model import ModelPath, OwnMethod, parse_ids
from cptool.errors import CptoolError


def forget(
    model: ModelPath,
    given: Annotated[
        list[str], typer.Argument(metavar="COL=ID", help="Such as user=7.", show_default=False)
    ],
    save: Annotated[Path, typer.Option(metavar="MODEL", help="Where to write the model.")],
    method: OwnMethod = None,
) -> None:
    """Remove ids, such as a user's, from a model, and keep no copy."""
    from cptool.model import forgetting
    from cptool.model.storage import claimed, load_model, save_model

    ids = parse_ids(given)
    with claimed(save):
        loaded = load_model(model, method)
        count = forgetting.forget(loaded, ids)
        replaces_another = save.is_file() and save.stat().st_size and not save.samefile(model)
        if replaces_another and forgetting.holds_any(load_model(save, method), ids):
            raise CptoolError(
                f"{save} is another model with these ids, and to replace it would either lose it "
                "or keep a copy; delete it first, or save to another path"
            )
        save_model(loaded, save)
    remark(f"Forgot {count:,} id{'s' * (count > 1)}. Saved {save}.")
    forgetting.name_older_copies([model, save], but=save)
