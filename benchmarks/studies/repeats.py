"""Buying again: a shop's next order, beside what each customer has bought most."""

from collections import Counter
from statistics import fmean

from benchmarks.score import K, Row, ndcg
from benchmarks.studies.data import TYPES, by_user, dataset_of, history_of
from foldin.client.arguments import Seen
from foldin.core.data.user import User
from foldin.core.live.live import Live
from foldin.core.model.profile import fold_in
from foldin.core.ranking.pipeline import rank
from foldin.core.ranking.query import Query
from foldin.core.settings import TrainingSettings
from foldin.trainer.data.popularity import count_trending
from foldin.trainer.fitting import fit_model

_HELD_OUT = 0.1


def next_orders(lines: list[Row]) -> dict[str, dict[str, float]]:
    """Trains on all but the newest tenth of the lines. NDCG@10 is of each returning customer's
    next order: of all of it for `seen=include`, and of its repeats for `seen=only`."""
    cut = lines[-int(len(lines) * _HELD_OUT)].timestamp or 0
    past = [line for line in lines if (line.timestamp or 0) < cut]
    dataset, histories = dataset_of(past, {}), by_user(past)
    model = fit_model(dataset, TrainingSettings()).model
    live = Live(dataset.catalogue, count_trending(dataset))

    scores: dict[Seen, list[tuple[float, float]]] = {"include": [], "only": []}
    for user, later in by_user(lines[len(past) :]).items():
        if user not in histories:
            continue
        order = {line.item_id for line in later if line.timestamp == later[0].timestamp}
        bought = Counter(line.item_id for line in reversed(histories[user]))  # ties: the latest
        most = [item for item, _ in bought.most_common(K)]
        profile = fold_in(model, User(history_of(histories[user], live.catalogue)), TYPES)
        for seen, found in scores.items():
            if wanted := order & bought.keys() if seen == "only" else order:
                page = rank(model, live, Query("personalized", K, profile, seen=seen))
                own = live.catalogue.decode(page.items)
                found.append((ndcg(own, wanted, set()), ndcg(most, wanted, set())))
    return {
        f"seen={seen}": dict(
            zip(("foldin", "bought most"), map(fmean, zip(*found, strict=True)), strict=True)
        )
        for seen, found in scores.items()
    }
