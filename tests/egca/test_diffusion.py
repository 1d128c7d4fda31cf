"""Design, the forward kernels, the formulations and the samplers."""

import math

import numpy as np
import pytest
import torch
from diffusers import DDIMScheduler, DDPMScheduler, DPMSolverMultistepScheduler
from scipy import stats

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.settings import Compute
from studyline.studies.egca import Generator, ImageModel, design
from studyline.studies.egca.method.export import write_scheduler
from studyline.studies.egca.method.forward import Forward
from studyline.studies.egca.method.kernels import Gaussian, Tabulated
from studyline.studies.egca.method.model import Blueprint
from studyline.studies.egca.method.training import train
from studyline.studies.egca.settings import Network, Sampling, Training

FAMILIES = ["ou", "cir", "jacobi", "reflected", "quartic"]


def model_of(forward, formulation="velocity", architecture="mlp", side=4, channels=1):
    network = Network(architecture=architecture, width=8)
    return ImageModel(Blueprint(forward, network, formulation, Sampling(), side, channels))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_design_has_what_was_asked_for(family):
    forward = design(family, 0.02, eigenvalue=3, mean=-0.2, deviation=0.9)
    generator = Generator(forward.a, forward.b, *forward.ends)
    assert generator.gap.eigenvalue == pytest.approx(3, rel=1e-4)
    assert (generator.stationary.mean, generator.stationary.deviation) == pytest.approx((-0.2, 0.9), abs=1e-3)
    assert math.exp(-3 * forward.horizon) <= 0.02 < math.exp(-3 * forward.times[-2]) * 1.01
    assert design(family, 0.02, eigenvalue=6).steps < forward.steps


@pytest.mark.parametrize(
    ("keys", "why"),
    [
        ({"family": "custom", "a": "1", "b": "0"}, "no spectral gap"),
        ({"family": "custom", "a": "x", "b": "2 - x", "lower": 0}, "pixels lie between"),
        ({"family": "reflected", "deviation": 0.3}, "pixels lie between"),
        ({"family": "ou", "a": "1"}, "are for `family: custom`"),
        ({"eigenvalue": 0.01, "tolerance": 1e-6}, "Raise the eigenvalue"),
        ({"tolerence": 0.1}, "Did you mean 'tolerance'"),
    ],
)
def test_an_impossible_design_is_refused(keys, why):
    with pytest.raises(InputError, match=why):
        design(**keys)


@pytest.mark.parametrize(("ours", "theirs"), [("linear", "linear"), ("cosine", "squaredcos_cap_v2")])
def test_the_controls_are_diffusers_schedules(ours, theirs):
    signal = Gaussian(forward := Forward.ddpm(ours)).levels(torch.tensor(forward.times)).signal
    assert signal**2 == pytest.approx(DDPMScheduler(beta_schedule=theirs).alphas_cumprod, rel=2e-3)


def test_ddpm_integrates_its_eigenvalue_to_five_and_a_rescaled_clock_converges_as_the_design_does():
    assert 0.5 * Forward.ddpm("linear").horizon == pytest.approx(5.06, abs=0.005)
    forward = design(eigenvalue=4, deviation=0.5)
    control = forward.rescaled_default()
    assert (control.deviation, control.steps) == (1, forward.steps)
    assert control.eigenvalue * control.horizon == pytest.approx(4 * forward.horizon)


@pytest.mark.parametrize("formulation", ["noise", "clean", "velocity"])
@pytest.mark.parametrize("sampler", [DDIMScheduler, DDPMScheduler])
def test_the_exported_scheduler_steps_as_our_samplers_do(formulation, sampler, tmp_path):
    forward = design(mean=-0.4, deviation=0.7)
    write_scheduler(tmp_path, forward, formulation)
    scheduler = sampler.from_pretrained(tmp_path, clip_sample=True)
    scheduler.set_timesteps(forward.steps)
    torch.manual_seed(0)
    model, clean, z, step = model_of(forward, formulation), torch.rand(3, 1, 4, 4), torch.randn(3, 1, 4, 4), 90
    noisy, _ = model.kernel.corrupt(clean, model.times[step], z)
    given = model._standardised(noisy, torch.tensor([step]))[0]
    assert given == pytest.approx(scheduler.add_noise(clean, z, torch.tensor(step)), abs=1e-4)

    with torch.no_grad():
        output, estimate = model.network(given, torch.full((3,), step / forward.steps)), model.denoise(noisy, step)
    options = {"use_clipped_model_output": True} if sampler is DDIMScheduler else {}
    theirs = scheduler.step(output, step, given, generator=torch.Generator().manual_seed(1), **options).prev_sample
    z = None if sampler is DDIMScheduler else torch.randn(clean.shape, generator=torch.Generator().manual_seed(1))
    ours = model.step_back(noisy, estimate, step, step - 1, z)
    assert model._standardised(ours, torch.tensor([step - 1]))[0] == pytest.approx(theirs, abs=2e-4)


def test_dpm_solver_takes_the_export(tmp_path):
    write_scheduler(tmp_path, forward := design(), "clean")
    scheduler, sample = DPMSolverMultistepScheduler.from_pretrained(tmp_path), torch.randn(1, 1, 4, 4)
    scheduler.set_timesteps(10)
    for step in scheduler.timesteps:
        sample = scheduler.step(torch.full_like(sample, 0.3), step, sample).prev_sample
    assert scheduler.timesteps[0] == forward.steps - 1
    assert torch.allclose(sample, torch.tensor(0.3), atol=1e-3)


def test_only_a_linear_process_exports(tmp_path):
    with pytest.raises(InputError, match="Only the family `ou`"):
        write_scheduler(tmp_path, design("cir"), "noise")


def test_the_table_gives_the_gaussian_kernel_for_a_gaussian_process():
    forward = design(mean=-0.3, deviation=0.8)
    clean, z = torch.linspace(-1, 1, 50), torch.linspace(2.5, -2.5, 50)
    table, exact = Tabulated(forward), Gaussian(forward)
    for time in torch.tensor(forward.times)[[40, 150, -1]]:
        for found, wanted in zip(table.corrupt(clean, time, z), exact.corrupt(clean, time, z), strict=True):
            assert found == pytest.approx(wanted, abs=0.03)
        assert table.diffuse(2 * clean, float(time), z) == pytest.approx(
            exact.diffuse(2 * clean, float(time), z), abs=0.01
        )


def test_cirs_transitions_are_noncentral_chi_square():
    forward = design("custom", a="0.5*(x + 2)", b="-x", lower=-2, eigenvalue=1)
    z, time = torch.linspace(-2.5, 2.5, 11), 0.4
    scale = (1 - math.exp(-time)) / 4
    exact = stats.ncx2(8, 1.2 * math.exp(-time) / scale, loc=-2, scale=scale).ppf(stats.norm.cdf(z))
    assert Tabulated(forward).corrupt(0 * z - 0.8, torch.tensor(time), z)[0].numpy() == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("sampler", ["ddim", "ancestral"])
def test_with_the_best_denoiser_every_family_and_sampler_gives_back_the_data(family, sampler):
    """Pixels are −0.8 or, three times in ten, 0.6. The least-squares estimate then follows from the kernel alone."""
    model = model_of(design(family, 0.005), side=16)
    values, priors, z = torch.tensor([[-0.8], [0.6]]), (0.7, 0.3), torch.linspace(-3.9, 3.9, 400)

    def best(noisy, step):
        states, learnt = (
            each.expand(2, len(z)).double().numpy() for each in model.kernel.corrupt(values, model.times[step], z)
        )
        weights, means = [], []
        for prior, x, target in zip(priors, states, learnt, strict=True):
            density = stats.norm.pdf(z) / np.gradient(x).clip(1e-9)
            weights.append(
                prior
                * np.interp(noisy, x, density)
                / (1 + 1e4 * np.abs(noisy.numpy() - noisy.numpy().clip(x[0], x[-1])))
            )
            means.append(np.interp(noisy, x, target))
        return torch.tensor(np.average(means, 0, weights)).float()

    model.denoise = best
    pixels = model.sample(40, sampler, 100) / 127.5 - 1
    assert (pixels > 0).mean() == pytest.approx(0.3, abs=0.02)
    assert np.median(np.minimum(np.abs(pixels + 0.8), np.abs(pixels - 0.6))) < 0.03


@pytest.mark.parametrize("formulation", ["noise", "clean", "velocity"])
def test_each_formulation_is_trained_on_what_it_is_read_as(formulation):
    model, clean = model_of(design(), formulation), torch.full((64, 1, 4, 4), 0.25)

    def knowing(given, progress):
        _, signal, noise = model._standardised(given, (progress * len(model.times)).round().long())
        z = (given - signal * 0.25) / noise
        return {"noise": z, "clean": 0 * z + 0.25, "velocity": signal * z - noise * 0.25}[formulation]

    model.network.forward = knowing
    assert model.loss(clean) < 1e-8
    assert (model.sample(2) == 159).all()


@pytest.mark.parametrize(("architecture", "family", "channels"), [("mlp", "jacobi", 1), ("unet", "ou", 3)])
def test_training_keeps_snapshots_and_a_saved_model_draws_the_same(architecture, family, channels, tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(20, 4, 4, channels), dtype=np.uint8)
    blueprint = model_of(design(family), architecture=architecture, channels=channels).blueprint
    model, snapshots, losses = train(
        pixels, blueprint, Training(steps=20, batch_size=4), 0, Compute(), Kept(tmp_path / "kept")
    )
    assert list(snapshots) == [2, 4, 6, 10, 14, 20]
    assert len(losses) == 10
    assert (
        len(
            {
                tuple(torch.cat([each.flatten() for each in network.parameters()]).tolist())
                for network in snapshots.values()
            }
        )
        == 6
    )
    model.save(tmp_path)
    drawn = ImageModel.load(tmp_path).sample([7, 3], "ancestral")
    assert drawn.shape == (2, 4, 4, channels)
    assert (drawn == model.sample([7, 3], "ancestral")).all()
    assert np.abs(drawn[1].astype(int) - model.sample([3], "ancestral")[0]).max() <= 1
    assert (drawn != model.sample([7, 3], "ddim")).any()
