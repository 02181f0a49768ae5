"""What each signal adds: the ranker is fitted and measured again with that signal silent."""

from itertools import chain
from statistics import fmean

import numpy as np

from benchmarks.score import REPLAYED_EVENTS, Row, split_last_fifth
from benchmarks.studies.data import Described, dataset_of
from foldin.core.ranking.signals import DEFAULT_RANKER, FEATURES, SIGNALS
from foldin.core.settings import TrainingSettings
from foldin.trainer.evaluate.evaluation import split_records
from foldin.trainer.models.components import fit_components
from foldin.trainer.models.content import describe_items
from foldin.trainer.ranker.examples import Example, ExampleGroup
from foldin.trainer.ranker.network import fit_ranker
from foldin.trainer.validation.examples import example_of, ndcg_under
from foldin.trainer.validation.metrics import mean_by_user
from foldin.trainer.validation.replay import Replay
from foldin.trainer.validation.run import validation_run

_SEEDS = (0, 1)


def without_each(rows: list[Row], attributes: Described, protocol: str) -> dict[str, float]:
    """NDCG@10 on a split like the protocol's, cut from its training rows. The candidates stay."""
    past = rows[:-REPLAYED_EVENTS] if protocol == "live" else split_last_fifth(rows)[0]
    dataset, settings = dataset_of(past, attributes), TrainingSettings()
    holdout = split_records(dataset, "time" if protocol == "live" else "user", settings.seed)
    content = describe_items(dataset.catalogue)
    groups = validation_run(holdout.past, settings, content).groups
    replay = Replay(fit_components(holdout.past, settings, content).model, holdout)
    cases = chain(replay.hidden(), replay.newest())
    measured = [each for case in cases if (each := example_of(replay, case, with_repeats=False))]

    def ndcg(silent: tuple[str, ...]) -> float:
        kept = np.array([name not in silent for name in FEATURES], np.float32)

        def ablated(examples: list[Example]) -> list[Example]:
            return [example._replace(features=example.features * kept) for example in examples]

        training = [ExampleGroup(weight, ablated(examples)) for weight, examples, _ in groups]
        rankers = [fit_ranker(training, seed) or DEFAULT_RANKER for seed in _SEEDS]
        users, tested = [example.user for example in measured], ablated(measured)
        return fmean(mean_by_user(users, [ndcg_under(e, r) for e in tested])[0] for r in rankers)

    # The scorer's rows have no repeats; `repeats.py` measures that signal.
    ablations = [signal.features for signal in SIGNALS if "repeats" not in signal.features]
    return {"nothing": ndcg(())} | {names[0]: ndcg(names) for names in ablations}
