"""`cptool fit`."""

from cptool.cli.options.model import Again, FeatureFiles, FitOptions, Save, ScoreOptions, Sources
from cptool.cli.options.source import ColumnOptions, DataOptions


def fit(
    sources: Sources,
    save: Save = None,
    features: FeatureFiles = None,
    again: Again = False,
    *,
    columns: ColumnOptions,
    model: FitOptions,
    score: ScoreOptions,
    data: DataOptions,
) -> None:
    """Learn in many passes, for the best accuracy. The default method is bscp-fit."""
    from cptool.cli.learning import fit_source, open_test, read_features, score_save_and_report
    from cptool.model.storage import claimed

    spec = model.spec(columns.log)
    with claimed(save):
        source = data.open(sources, columns.columns())
        test = open_test(score, source.schema, columns, data)
        tables = read_features(features, source.schema, columns, data)
        score_save_and_report(
            fit_source(source, spec, again, score.holdout, tables), test, save, score.json
        )
