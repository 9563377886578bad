//! Allocation traces on gpubind, cudarc and PyTorch's caching allocator, and the goals that gpubind has on them.

mod ours;
mod peer;
mod replay;
mod shapes;
mod torch;

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

use cudarc::driver::CudaContext;

use crate::Outcome;
use ours::Ours;
use peer::Peer;
use replay::{Figures, STALL, replay};
use shapes::Trace;
use torch::Torch;

pub const CHILD: &str = "replay";
/// Those that the figures are reported for. An allocator is tuned on others.
pub const SEEDS: &str = "1,2,3";

const OURS: &str = "gpubind";
const UNTRACKED: &str = "cudarc, no events";
const CUDARC: &str = "cudarc";
const TORCH: &str = "PyTorch";
const EXPANDABLE: &str = "PyTorch, expandable";
const CONTESTANTS: [&str; 5] = [OURS, UNTRACKED, CUDARC, TORCH, EXPANDABLE];

pub fn compare(seeds: &str) -> Outcome {
    let mut names = vec!["decode".to_owned(), "training".to_owned()];
    for seed in seeds.split(',') {
        let seed: u64 = seed.parse().map_err(|_| format!("the seed `{seed}` is not a whole number"))?;
        names.push(format!("mixed {seed}"));
    }
    let (release, library) = torch::build()?;
    println!("{}, with PyTorch {release}\n", gpubind::cuda::Device::new(0)?.name()?);
    println!(
        "| Trace | Allocator | Allocate and drop | Longest call | Over 100 µs | Held over live | Host ahead | Cold pass \
         | Warm pass |\n{}|",
        "|---".repeat(9)
    );
    let mut verdicts = Vec::new();
    for name in &names {
        let mut all = Vec::new();
        for contestant in CONTESTANTS {
            let figures = measure(name, contestant, &library)?;
            println!("| {name} | {contestant} | {} |", cells(&figures));
            all.push(figures);
        }
        let Trace { requests, peak_live, .. } = trace(name)?;
        let gib = peak_live as f64 / f64::from(1 << 30);
        verdicts.push(format!("| {name} | {} | {gib:.2} GiB | {} |", requests.len(), goals(&all)));
    }
    println!(
        "\n| Trace | Buffers | Peak live | Host time: 0.5 x the quicker PyTorch, 0.25 x cudarc with no events \
         | Longest call: under 100 µs | Held over live: at most expandable PyTorch's |\n{}|\n{}",
        "|---".repeat(6),
        verdicts.join("\n")
    );
    Ok(())
}

fn cells(figures: &Figures) -> String {
    let &Figures { pair, longest, stalls, ahead, held, cold_pass, warm_pass } = figures;
    let ([pair, longest], [cold, warm]) = ([pair, longest].map(|s| s * 1e6), [cold_pass, warm_pass].map(|s| s * 1e3));
    let ahead = ahead * 100.0;
    format!("{pair:.3} µs | {longest:.1} µs | {stalls} | {held:.3} | {ahead:.0}% | {cold:.0} ms | {warm:.0} ms")
}

/// The figures are in the order of `CONTESTANTS`.
fn goals(all: &[Figures]) -> String {
    let [ours, untracked, _, torch, expandable] = all else { unreachable!("each contestant has figures") };
    let (against_torch, against_cudarc) = (ours.pair / torch.pair.min(expandable.pair), ours.pair / untracked.pair);
    let goals = [
        (format!("{against_torch:.2} x, {against_cudarc:.2} x"), against_torch <= 0.5 && against_cudarc <= 0.25),
        (format!("{:.1} µs", ours.longest * 1e6), ours.longest < STALL),
        (format!("{:.3} against {:.3}", ours.held, expandable.held), ours.held <= expandable.held),
    ];
    goals.map(|(figure, met)| format!("{figure}: {}", if met { "met" } else { "**missed**" })).join(" | ")
}

/// In a process of its own, which starts with nothing cached. PyTorch reads its settings only once.
fn measure(name: &str, contestant: &str, library: &Path) -> Outcome<Figures> {
    let mut child = Command::new(env::current_exe()?);
    child.args([CHILD, name, contestant]).arg(library);
    child.env_remove("PYTORCH_ALLOC_CONF").env_remove("PYTORCH_CUDA_ALLOC_CONF");
    if contestant == EXPANDABLE {
        child.env("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True");
    }
    let output = output_of(&mut child).map_err(|error| format!("{contestant} on {name}: {error}"))?;
    match output.split_whitespace().map(str::parse).collect::<Result<Vec<f64>, _>>()?[..] {
        [pair, longest, stalls, ahead, held, cold_pass, warm_pass] => {
            Ok(Figures { pair, longest, stalls, ahead, held, cold_pass, warm_pass })
        }
        _ => Err(format!("{contestant} on {name} printed `{output}`").into()),
    }
}

/// Prints the figures of one contestant on one trace.
pub fn child(name: &str, contestant: &str, library: &str) -> Outcome {
    let (trace, context) = (trace(name)?, CudaContext::new(0)?);
    let Figures { pair, longest, stalls, ahead, held, cold_pass, warm_pass } = match contestant {
        OURS => replay(&Ours::open()?, &trace)?,
        UNTRACKED => replay(&Peer::untracked(&context)?, &trace)?,
        CUDARC => replay(&Peer::open(&context)?, &trace)?,
        TORCH | EXPANDABLE => {
            let torch = Torch::open(library.as_ref(), Peer::untracked(&context)?)?;
            let figures = replay(&torch, &trace)?;
            if (torch.expandable)() != (contestant == EXPANDABLE) {
                return Err("PyTorch did not use the kind of segment that was asked for".into());
            }
            figures
        }
        _ => return Err(format!("there is no contestant `{contestant}`").into()),
    };
    println!("{pair} {longest} {stalls} {ahead} {held} {cold_pass} {warm_pass}");
    Ok(())
}

fn trace(name: &str) -> Outcome<Trace> {
    Ok(Trace::named(name).ok_or_else(|| format!("there is no trace `{name}`"))?)
}

/// What a program prints. Its complaints go to this one's standard error.
fn output_of(command: &mut Command) -> Outcome<String> {
    let program = command.get_program().display().to_string();
    let output = command.stderr(Stdio::inherit()).output();
    match output.map_err(|error| format!("{program}: {error}"))? {
        output if output.status.success() => Ok(String::from_utf8(output.stdout)?),
        output => Err(format!("{program} failed with {}", output.status).into()),
    }
}
