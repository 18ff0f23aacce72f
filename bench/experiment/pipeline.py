"""One split's jobs: train each model once, then apply each rule to its evidence."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ..core.arrays import Array, Arrays, unpack_json
from ..core.evidence import PROBA, Evidence, Kind
from ..core.hashing import content_hash, key_of
from ..data.splits import PARTS, Split
from ..decision.decision import Decision
from ..execution.protocol import OK, Outcome
from ..execution.scheduler import Job, Scheduler
from ..learning.model import Model
from ..method import Method
from ..plugins import registry
from ..plugins.base import Plugin
from ..plugins.fingerprint import engine_fingerprint, fingerprint, library_version, parameter_key
from ..plugins.parts import Part
from . import tasks

_THREADED_CELLS = 5_000_000
_DECIDING = ("tasks", "predictor", "rules", "tuning", "steps", "metrics", "evidence")


class Fingerprints:
    """Each plugin is hashed once, before anything runs."""

    def __init__(self, methods: Iterable[Method]) -> None:
        self._known: dict[Plugin, tuple[str, list[Plugin]]] = {}
        for method in methods:
            self.of_model(method.model)
            if method.model.embedder:
                self.of_model(method.model.embedder)
            if method.decision:
                self.of_decision(method.decision)

    def _of(self, parts: Sequence[Part]) -> tuple[tasks.Stamps, list[Any]]:
        plugins = [part.plugin for part in parts]
        for plugin in plugins:  # the list grows by those that each one calls
            if plugin not in self._known:
                self._known[plugin] = fingerprint(plugin), registry.called_by(plugin)
            plugins += [called for called in self._known[plugin][1] if called not in plugins]
        stamps = tuple((plugin, self._known[plugin][0]) for plugin in plugins)
        params = [
            {name: parameter_key(value) for name, value in part.params.items()} for part in parts
        ]
        return tasks.Stamps(stamps), [[stamp for _, stamp in stamps], params]

    def of_model(self, model: Model) -> tuple[tasks.Stamps, list[Any]]:
        chain = [] if not model.learns else [model]
        while chain and chain[-1].base:
            chain.append(chain[-1].base)
        return self._of([link.part for link in chain])

    def of_decision(self, decision: Decision) -> tuple[tasks.Stamps, list[Any]]:
        metric = [Part(decision.metric, {})] if decision.metric else []
        return self._of([decision.rule, *filter(None, [decision.tuner]), *metric])


@dataclass
class Answer:
    """What one method did on one split."""

    outcome: Outcome
    sets: Array | None = None  # packed into bits
    top: Array | None = None
    params: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class _Output:
    """A model's evidence of one kind on one split."""

    kind: Kind
    calibration: Evidence
    test: Evidence

    @cached_property
    def digest(self) -> str:
        return content_hash(
            *self.kind.to_arrays(self.calibration).values(),
            *self.kind.to_arrays(self.test).values(),
        )

    @cached_property
    def top(self) -> Array | None:
        return self.kind.top_class(self.test)


@dataclass
class SplitRun:
    """With `is_first`, it also draws each rule's curve, and keeps the probabilities for reports."""

    split: Split
    methods: Sequence[Method]
    fingerprints: Fingerprints
    scheduler: Scheduler
    on_answer: Callable[[], None]
    is_first: bool
    keeps_probabilities: bool
    answers: dict[int, Answer] = field(default_factory=dict)
    sweeps: dict[tuple[str, str], Outcome | None] = field(default_factory=dict)
    probabilities: dict[str, tuple[Evidence, Evidence]] = field(default_factory=dict)

    def _label(self, text: str) -> str:
        return f"{text} on {self.split.dataset.name}, seed {self.split.seed}"

    def first_jobs(self) -> list[Job]:
        roots = {
            root.text: root
            for root in (method.model.embedder or method.model for method in self.methods)
        }
        return [job for root in roots.values() for job in self._model_jobs(root)]

    def _model_jobs(self, model: Model, embedding: Arrays | None = None) -> list[Job]:
        split = self.split
        if not model.learns:
            proba = np.concatenate([split.features("calibration"), split.features("test")])
            return self._jobs_after(model, Outcome(OK, {"proba": proba}))
        stamps, code = self.fingerprints.of_model(model)
        inputs = (
            content_hash(*embedding.values(), split.y["train"]) if embedding else split.model_inputs
        )
        classes = list(map(str, split.dataset.classes))
        engine = (
            engine_fingerprint("training"),
            library_version("sklearn"),
            classes if model.is_users else len(classes),
        )

        def task(checkpoint: Arrays | None) -> Any:
            X = embedding or {part: split.features(part) for part in PARTS}
            return partial(
                tasks.train,
                stamps,
                replace(model, embedder=None),
                X,
                split.y["train"],
                classes,
                split.seed,
                checkpoint,
            )

        def then(outcome: Outcome) -> None:
            self.scheduler.add(self._jobs_after(model, outcome))

        cells = (
            len(split.y["train"]) * (embedding["train"] if embedding else split.dataset.X).shape[1]
        )
        key = key_of("model", engine, code, model.takes_frames, split.seed, inputs)
        return [
            Job(
                self._label(model.text),
                key,
                task,
                then,
                model.part.plugin.threaded and cells > _THREADED_CELLS,
            )
        ]

    def _jobs_after(self, model: Model, trained: Outcome) -> list[Job]:
        own = [
            index for index, method in enumerate(self.methods) if method.model.text == model.text
        ]
        over = {
            m.model.text: m.model
            for m in self.methods
            if m.model.embedder and m.model.embedder.text == model.text
        }
        if trained.status != OK:
            for index in own:
                self._answer(index, Answer(trained))
            return [job for other in over.values() for job in self._jobs_after(other, trained)]
        n_calibration, outputs = len(self.split.y["calibration"]), {}
        for kind in model.gives:
            evidence = kind.from_arrays(trained.value)
            outputs[kind] = _Output(kind, evidence[:n_calibration], evidence[n_calibration:])
        if self.keeps_probabilities and PROBA in outputs:
            self.probabilities[model.text] = outputs[PROBA].calibration, outputs[PROBA].test
        jobs = []
        for index in own:
            output = outputs[self.methods[index].kind]
            if decision := self.methods[index].decision:
                then = partial(self._decided, index, output, trained.warnings)
                jobs.append(self._rule_job(tasks.decide, decision, output, then))
            else:
                sets = np.packbits(np.asarray(output.test), axis=1)
                self._answer(
                    index, Answer(replace(trained, value=None), sets, params=model.part.params)
                )
        for other in over.values():
            jobs += self._model_jobs(
                other, {part: trained.value[f"embedding.{part}"] for part in PARTS}
            )
        return jobs

    def _rule_job(
        self,
        work: Callable[..., Arrays],
        decision: Decision,
        output: _Output,
        then: Callable[[Outcome], None],
    ) -> Job:
        stamps, code = self.fingerprints.of_decision(decision)
        y, seed = self.split.y["calibration"], self.split.seed
        left_open = sorted(decision.ranges) if decision.tuner else None
        key = key_of(
            work.__name__,
            engine_fingerprint(*_DECIDING),
            code,
            left_open,
            seed,
            output.digest,
            content_hash(y),
        )
        task = partial(work, stamps, decision, output.calibration, y, output.test, seed)
        return Job(self._label(decision.text), key, lambda _: task, then)

    def _decided(
        self, index: int, output: _Output, earlier: tuple[str, ...], outcome: Outcome
    ) -> None:
        summary = replace(outcome, value=None, warnings=earlier + outcome.warnings)
        if outcome.status != OK:
            self._answer(index, Answer(summary))
            return
        self._answer(
            index,
            Answer(
                summary, outcome.value["sets"], output.top, **unpack_json(outcome.value["chosen"])
            ),
        )
        method = self.methods[index]
        if self.is_first and method.decision and len(method.decision.rule.plugin.tune) == 1:
            self._sweep(method.model, method.decision, output)

    def _sweep(self, model: Model, decision: Decision, output: _Output) -> None:
        rule = decision.rule.plugin
        fixed = [
            f"{k}={v}"
            for k, v in decision.rule.params.items()
            if k not in rule.tune and v != rule.defaults.get(k)
        ]
        name = model.text, ":".join([rule.name, ",".join(fixed)]).rstrip(":")
        if name not in self.sweeps:
            self.sweeps[name] = None
            params = decision.rule.params | {key: ends[0] for key, ends in rule.tune.items()}
            bare = Decision(name[1], Part(rule, params), rule.tune)
            self.scheduler.add(
                [self._rule_job(tasks.sweep, bare, output, partial(self.sweeps.__setitem__, name))]
            )

    def _answer(self, index: int, answer: Answer) -> None:
        self.answers[index] = answer
        self.on_answer()
