"""The definitions, written out plainly and with no help from `bench`."""

from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import stats


def mean_of(values):
    return np.mean(values) if len(values) else np.nan


def row_utility(y, sets, pair=0.65):
    """The quadratic in z through (0, 0), (1/2, pair) and (1, 1), for each row."""
    z = sets[np.arange(len(y)), y] / np.maximum(sets.sum(axis=1), 1)
    return np.polyval(np.polyfit([0, 0.5, 1], [0, pair, 1], 2), z).round(14)


def u65(y, sets):
    return row_utility(y, sets).mean()


def metrics(y, sets):
    """Every built-in metric that needs only the labels and the sets."""
    hit = sets[np.arange(len(y)), y]
    size = sets.sum(axis=1)
    return {
        "acc": np.mean(hit & (size == 1)),
        "u50": row_utility(y, sets, 0.5).mean(),
        "u65": row_utility(y, sets, 0.65).mean(),
        "u80": row_utility(y, sets, 0.8).mean(),
        "impr.acc": hit.mean(),
        "size": size.mean(),
        "determinacy": np.mean(size == 1),
        "empty": np.mean(size == 0),
        "single.acc": mean_of(hit[size == 1]),
        "set.acc": mean_of(hit[size > 1]),
        "indeterminate.size": mean_of(size[size > 1]),
        "worst.coverage": min(hit[y == label].mean() for label in set(y)),
        "z.variance": row_utility(y, sets, 0.5).var(),
    }


def ndc(proba, beta):
    """Eq. 2-4 of Imoussaten (2023), by sorting."""
    order = np.argsort(-proba, axis=1, kind="stable")
    totals = np.take_along_axis(proba, order, axis=1).cumsum(axis=1)
    sizes = np.arange(1, proba.shape[1] + 1)
    f_beta = (1 + beta**2) * totals / (beta**2 + sizes)
    last = f_beta.round(12).argmax(axis=1)
    return order.argsort(axis=1) <= last[:, None]


def threshold_betas(proba, p):
    """Eq. 11 for sizes 2..K: where the top classes of the mean strange row draw level with one."""
    strange = [sorted(row, reverse=True) for row in proba if max(row) < p]
    fictive = np.mean(strange, axis=0)
    betas = []
    for size in range(2, len(fictive) + 1):
        total = fictive[:size].sum()
        betas.append(np.sqrt((size * fictive[0] - total) / (total - fictive[0])))
    return betas


def best_beta(betas, proba, y, pair=0.65):
    """The β of highest utility. Of several, the first, if they give sets that only grow."""
    utilities = [row_utility(y, ndc(proba, beta), pair).mean() for beta in betas]
    return betas[np.argmax(np.round(utilities, 12))]


def t_interval(values, overlap=0):
    """With an overlap, this is the corrected interval of Nadeau and Bengio (2003)."""
    error = np.sqrt((1 / len(values) + overlap) * np.var(values, ddof=1))
    reach = stats.t.ppf(0.975, len(values) - 1) * error
    return [np.mean(values) - reach, np.mean(values) + reach]


def t_test(differences, overlap=0):
    error = np.sqrt((1 / len(differences) + overlap) * np.var(differences, ddof=1))
    return 2 * stats.t.sf(abs(np.mean(differences)) / error, len(differences) - 1)


def wilcoxon(differences):
    """The exact two-sided test, from every pattern of signs."""
    differences = np.round(np.asarray(differences), 9)
    differences = differences[differences != 0]
    ranks = stats.rankdata(abs(differences))
    sums = np.array(list(product([-1, 1], repeat=len(ranks)))) @ ranks
    return np.mean(abs(sums) >= abs(np.sign(differences) @ ranks))


def friedman(scores):
    """The p-value on (datasets, methods), in the form that allows for tied ranks."""
    n_datasets, n_methods = scores.shape
    centred = stats.rankdata(scores, axis=1) - (n_methods + 1) / 2
    between = ((n_datasets * centred.mean(axis=0)) ** 2).sum()
    return stats.chi2.sf((n_methods - 1) * between / (centred**2).sum(), n_methods - 1)


def holm_table(scores, test):
    """Holm's p-value for each pair of a table's columns, from a test of their differences."""
    raw = {(a, b): test(scores[a] - scores[b]) for a, b in combinations(scores, 2)}
    table = pd.DataFrame(1.0, scores.columns, scores.columns)
    highest = 0
    for done, (a, b) in enumerate(sorted(raw, key=raw.get)):
        highest = max(highest, raw[a, b] * (len(raw) - done))
        table.loc[a, b] = table.loc[b, a] = min(highest, 1)
    return table


def p_best(scores, column):
    """That this column of (datasets, methods) is the best, from every flip of datasets' signs."""

    def statistic(signs):
        values = []
        for rival in np.delete(scores, column, axis=1).T:
            leads = signs * np.round(rival - scores[:, column], 9)
            leads = leads[leads != 0]
            ranks = stats.rankdata(abs(leads))
            values.append(np.sign(leads) @ ranks / np.sqrt(ranks @ ranks) if len(leads) else 0)
        return round(max(values), 9)

    flips = product([1, -1], repeat=len(scores))
    null = [statistic(np.array(signs)) for signs in flips]
    return np.mean(np.array(null) >= null[0])


def p_best_by_t(scores, name, overlap=0):
    """Bonferroni's bound on the one-sided t-tests of a table's column against each other one."""
    leads = [scores[rival] - scores[name] for rival in scores if rival != name]
    p_values = [t_test(lead, overlap) / 2 for lead in leads if lead.mean() > 0]
    return min(1, len(leads) * min(p_values, default=1))
