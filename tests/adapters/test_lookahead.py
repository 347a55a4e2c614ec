import networkx as nx
import numpy as np
import pytest
from causallearn.utils.PCUtils.SkeletonDiscovery import skeleton_discovery

from akci import InputError, simulate
from akci_adapters._lookahead import Lookahead
from akci_adapters.causal_learn import AKCI


@pytest.mark.parametrize("seed", range(3))
def test_it_foresees_most_questions_of_pc_and_no_others(seed):
    table, dag = simulate(12, 30, rng=seed)
    dag = nx.relabel_nodes(dag, table.columns.get_loc)
    lookahead, asked, foreseen, surprises = Lookahead(12, 32), set(), set(), []

    def separated(x, y, given):
        pair, given = (int(x), int(y)), tuple(sorted(map(int, given)))
        question = frozenset(pair), given
        if question not in asked | foreseen:
            surprises.append(question)
            foreseen.update((frozenset(p), g) for p, g in lookahead.after(pair, given))
        asked.add(question)
        pvalue = float(nx.is_d_separator(dag, {pair[0]}, {pair[1]}, set(given)))
        lookahead.record(pair, given, pvalue)
        return pvalue

    separated.method = "d-separation"
    skeleton_discovery(table.to_numpy(), 0.05, separated, show_progress=False)
    assert foreseen <= asked
    assert len(surprises) < len(asked) / 5


def test_a_column_that_was_not_asked_about_raises_nothing():
    data = np.c_[np.random.default_rng(0).normal(size=(3000, 4)), np.arange(3000)]
    test = AKCI(data, categorical=[4])
    assert all(0 <= test(0, other, []) <= 1 for other in (1, 2, 3))
    with pytest.raises(InputError, match="categories"):
        test(0, 4, [])
