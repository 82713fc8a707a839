"""`rxlearn learn`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from rxlearn.cli.options import Flag
from rxlearn.cli.progress import progress_bar
from rxlearn.cli.terminal import print_json, printable
from rxlearn.cli.wanted import UNNAMED, WHOLE_BAND, Wanted, WholeBand
from rxlearn.separation.methods import LINEAR, WITH_PRIORS, Method, Size
from rxlearn.store.folder import check_replaceable

if TYPE_CHECKING:
    from rxlearn.separation.model import InterferenceModel

_NETWORKS = Parameter(group="Networks")


def learn(
    *recordings: str,
    output: Annotated[Path, Parameter(alias="-o", metavar="DIR")],
    wanted: Wanted = UNNAMED,
    method: Annotated[Method | None, Parameter(show_choices=False, metavar="NAME")] = None,
    size: Size | None = None,
    minutes: float | None = None,
    steps: Annotated[int | None, _NETWORKS] = None,
    base: Annotated[Path | None, Parameter(name="--from", metavar="DIR"), _NETWORKS] = None,
    learned_score: Annotated[Flag, _NETWORKS] = False,
    iterations: Annotated[int | None, _NETWORKS] = None,
    omega: Annotated[float | None, _NETWORKS] = None,
    device: Annotated[str, _NETWORKS] = "auto",
    seed: int = 0,
    json: Flag = False,
    reading: WholeBand = WHOLE_BAND,
) -> None:
    """Learn an interferer from recordings of it alone.

    Example: `rxlearn learn jammer.sigmf-meta --signal qpsk --sps 16 -o jammer`

    Args:
        recordings: Captures, or the RF Challenge's .h5 files, without the wanted signal in them.
        output: The model folder to write. A network's training resumes from there if it was interrupted.
        wanted: Tunes the model to one signal. Without it, the model is made for any.
        method: `default`; `lmmse` or `matched`; the supervised `wavenet`, `unet`, `dilated-wavenet`,
            `attention-unet` or `lstm-unet`; `alpha-rgs`, `basis` or `reverse-diffusion` on a diffusion
            prior; or `fast-rgs`.
        size: For the default, `small` takes seconds and rejects less. A network is `small`, for a CPU,
            unless `full`, its published size.
        minutes: End in about this time. The default leaves out its slower models; a network trains so long.
        steps: Of training, instead of the network's own number.
        base: Fine-tune this model's network, which gives the method, the size and the signal.
        learned_score: Learn the wanted signal's score too, instead of using its closed form.
        iterations: Of alpha-RGS on each block: 32, or 20,000 at full size.
        omega: Alpha-RGS's weight on the interferer's prior, instead of kappa squared.
        device: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        seed: Decides the trials and the starting points.
        json: Print the result as one JSON object.
    """
    from rxlearn.separation.learning import learn as learn_model
    from rxlearn.separation.model import TASK, load_interference
    from rxlearn.separation.recordings import read_recordings

    start = load_interference(base) if base else None
    wanted.check(start.signal if start else None)
    check_replaceable(output, [TASK], base)
    read = read_recordings(recordings, reading.options())
    with progress_bar() as update:
        model = learn_model(
            read,
            wanted.resolve(read.rate_hz, start.signal if start else None),
            method=method,
            size=size,
            minutes=minutes,
            steps=steps,
            start=start,
            learned_score=learned_score,
            iterations=iterations,
            omega=omega,
            seed=seed,
            device=device,
            output=output,
            progress=update,
        )
    if json:
        print_json(
            {
                "output": output,
                "method": model.method,
                "samples": model.samples,
                "signal": vars(model.plan.signal),
                "uses": _parts(model),
                **model.scores,
                **({"network": vars(model.neural.network.build)} if model.neural else {}),
            }
        )
    else:
        print(_describe(model) + f"\nWrote {printable(output)}")


def _parts(model: "InterferenceModel") -> list[str]:
    kinds = dict.fromkeys(prior.kind for prior in model.default.priors) or ["stationary"]
    return (
        [*kinds, *["network"] * (model.default.refiner is not None)]
        if model.method in WITH_PRIORS
        else [model.method]
    )


def _describe(model: "InterferenceModel") -> str:
    plan, lowest, highest = model.plan, model.plan.steps[0].sinr_db, model.plan.steps[-1].sinr_db

    def reach(level: float | None) -> str:
        return (
            f"not even at {highest:+z.0f} dB"
            if level is None
            else f"down to {level:+z.0f} dB" + " or lower" * (level == lowest)
        )

    lines = [f"Learned from {model.samples:,} samples. Uses: {', '.join(_parts(model))}."]
    if model.neural:
        build, resumed_from = model.neural.network.build, model.neural.resumed_from
        trained = f"{build.steps:,} steps in {build.seconds:,.0f} s"
        trained += f", resumed from step {resumed_from:,}" * bool(resumed_from)
        lines.append(f"A {build.size} network of {build.parameters:,} parameters, after {trained}.")
        if model.neural.is_slow:
            return "\n".join([*lines, "It is too slow to try here, so its LLRs are not calibrated."])
    lines += [
        f"Tried on the last fifth, with {plan.signal}{'' if model.signal else ' standing in'}.",
        "SINR at which 99 bits in 100 are right:",
        f"  linear MMSE   {reach(plan.lmmse_reach_db)}",
    ]
    if model.method not in LINEAR:
        holes = ", ".join(f"{level:+z.0f}" for level in plan.holes_db)
        lines.append(f"  this model    {reach(plan.reach_db)}" + f", but not near {holes} dB" * bool(holes))
        gain = round(model.gain_db or 0)
        bound = "at least" if plan.lmmse_reach_db is None or plan.reach_db == lowest else "about"
        lines.append(
            f"Expect a gain of {bound} {gain} dB."
            if gain > 0
            else "Expect no gain over the linear filter; train longer, or use the default method."
            if model.neural
            else "Expect no gain: to these models the interferer is noise."
        )
    return "\n".join(lines)
