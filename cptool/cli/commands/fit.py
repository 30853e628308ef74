"""`cptool fit`."""

from cptool.cli.model_options import Again, FeatureFiles, FitOptions, Save, ScoreOptions, Sources
from cptool.cli.source_options import ColumnOptions, DataOptions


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
    """Fit data at rest, sweeping until converged. The default method is bscp-fit."""
    from cptool.cli.learning import conclude, fit_source, open_test, read_features
    from cptool.data.reading.source import open_source
    from cptool.model.storage import claimed

    spec = model.spec(columns.log)
    with claimed(save):
        source = open_source(sources, columns.columns(), data.data_dir, data.mirror)
        test = open_test(score, source.schema, columns, data)
        tables = read_features(features, source.schema, columns, data)
        conclude(fit_source(source, spec, again, score.holdout, tables), test, save, score.json)
