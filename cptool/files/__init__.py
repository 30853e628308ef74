"""The rule for every file that cptool writes.

- Every write goes through `replacing`: it is all or nothing, and only a model replaces a model.
- A name that the user types never replaces an input or another output: `check_outputs`.
- A name that cptool chooses replaces only cptool's own unchanged output: `replacing_only_own`.
- What must give way, and perhaps cannot be made again, is kept: `keep_beside`.
"""

from cptool.files.checks import check_outputs, is_model_file
from cptool.files.keeping import keep_beside, kept_copies
from cptool.files.locking import locked
from cptool.files.writing import replacing, replacing_only_own

__all__ = [
    "check_outputs",
    "is_model_file",
    "keep_beside",
    "kept_copies",
    "locked",
    "replacing",
    "replacing_only_own",
]
