//! Moments, seeds, and lengths that the libraries do not take by themselves.

use gpubind::portable::random::{Algorithm, Generator};
use gpubind_tests::needs::Outcome;

use crate::{G2, G4, Number, Rig, invalid};

crate::cases![
    means_and_variances_are_right,
    a_seed_decides_the_numbers,
    any_range_is_filled_and_no_more,
    a_range_is_filled_however_it_is_cut,
    large_ranges_of_singles_are_filled,
    large_ranges_of_doubles_are_filled,
];

const LEN: usize = 100_000;

/// Both may be off by 5 standard errors, which for the variance are those of a normal distribution.
#[track_caller]
fn assert_moments(values: &[f64], mean: f64, variance: f64) {
    let found = values.iter().sum::<f64>() / LEN as f64;
    let spread = values.iter().map(|value| (value - found).powi(2)).sum::<f64>() / LEN as f64;
    assert!((found - mean).abs() < 5.0 * (variance / LEN as f64).sqrt(), "the mean is {found}");
    assert!((spread - variance).abs() < 5.0 * variance * (2.0 / LEN as f64).sqrt(), "the variance is {spread}");
}

fn means_and_variances_are_right(rig: &Rig) -> Outcome {
    Algorithm::ALL.iter().try_for_each(|it| moments::<f32>(rig, *it).and_then(|()| moments::<f64>(rig, *it)))
}

fn moments<T: Number>(rig: &Rig, algorithm: Algorithm) -> Outcome {
    let (generator, mut numbers) = (Generator::new(&rig.stream, algorithm, 1)?, rig.other.zeros::<T>(LEN)?);
    let widen = |values: Vec<T>| Vec::<f64>::from_iter(values.into_iter().map(Into::into));
    generator.uniform(&mut numbers)?;
    let uniform = widen(rig.other.download(&numbers)?);
    assert!(uniform.iter().all(|value| 0.0 < *value && *value <= 1.0));
    assert_moments(&uniform, 0.5, 1.0 / 12.0);
    generator.normal(&mut numbers, T::of(-3.0), T::of(2.0))?;
    assert_moments(&widen(rig.other.download(&numbers)?), -3.0, 4.0);
    generator.log_normal(&mut numbers, T::of(1.0), T::of(0.5))?;
    assert_moments(&Vec::from_iter(widen(rig.other.download(&numbers)?).into_iter().map(f64::ln)), 1.0, 0.25);
    Ok(generator.close()?)
}

fn a_seed_decides_the_numbers(rig: &Rig) -> Outcome {
    let draw = |algorithm, seed| {
        let (generator, mut numbers) = (Generator::new(&rig.stream, algorithm, seed)?, rig.other.zeros::<f64>(16)?);
        generator.uniform(&mut numbers.slice_mut(..8)?)?;
        generator.uniform(&mut numbers.slice_mut(8..)?)?;
        drop(generator);
        rig.other.download(&numbers)
    };
    let first = draw(Algorithm::Philox, 1)?;
    assert_ne!(first[..8], first[8..]);
    assert_eq!(first, draw(Algorithm::Philox, 1)?);
    assert_ne!(first, draw(Algorithm::Philox, 2)?);
    assert_ne!(first, draw(Algorithm::Xorwow, 1)?);
    Ok(())
}

fn any_range_is_filled_and_no_more(rig: &Rig) -> Outcome {
    Algorithm::ALL.iter().try_for_each(|it| ranges::<f32>(rig, *it).and_then(|()| ranges::<f64>(rig, *it)))
}

fn a_range_is_filled_however_it_is_cut(rig: &Rig) -> Outcome {
    rig.with_most(32, || ranges::<f32>(rig, Algorithm::Philox).and_then(|()| ranges::<f64>(rig, Algorithm::Xorwow)))
}

fn large_ranges_of_singles_are_filled(rig: &Rig) -> Outcome {
    large::<f32>(rig, &[G2 - 2, G2 + 4097, G4 + 4096])
}

fn large_ranges_of_doubles_are_filled(rig: &Rig) -> Outcome {
    large::<f64>(rig, &[G2 - 1, G4 + 4096])
}

/// Every window of numbers is written, and differs from the others.
fn large<T: Number>(rig: &Rig, lens: &[usize]) -> Outcome {
    const WINDOW: usize = 64;
    let _turn = rig.large()?;
    let mut numbers = rig.other.zeros::<T>(G4 + 4098)?;
    for (&algorithm, case) in Algorithm::ALL.iter().flat_map(|it| (0..3 * lens.len()).map(move |case| (it, case))) {
        let (generator, start, len) = (Generator::new(&rig.stream, algorithm, 1)?, case % 2, lens[case / 3]);
        generator.uniform(&mut numbers.slice_mut(..case)?)?;
        rig.other.fill(&mut numbers, T::of(0.0))?;
        let mut part = numbers.slice_mut(start..start + len)?;
        match case % 3 {
            0 => generator.uniform(&mut part)?,
            1 => generator.normal(&mut part, T::of(100.0), T::of(1.0))?,
            _ => generator.log_normal(&mut part, T::of(0.0), T::of(1.0))?,
        }
        let mut seen = Vec::new();
        for at in (0..len - WINDOW).step_by(1 << 27).chain([len - WINDOW]) {
            let window = rig.other.download(&part.slice(at..at + WINDOW)?)?;
            let is_new = window.iter().all(|&value| value.into() > 0.0) && !seen.contains(&window);
            assert!(is_new, "{algorithm:?}, case {case}, at {at}: {window:?}");
            seen.push(window);
        }
        assert_eq!(rig.other.download(&numbers.slice(start + len..=start + len)?)?, [T::of(0.0)]);
    }
    Ok(())
}

fn ranges<T: Number>(rig: &Rig, algorithm: Algorithm) -> Outcome {
    let generator = Generator::new(&rig.stream, algorithm, 1)?;
    for range in (0..4).flat_map(|start| [0, 1, 2, 7, 70].map(|len| start..start + len)) {
        for distribution in 0..3 {
            let mut numbers = rig.other.zeros::<T>(80)?;
            let mut part = numbers.slice_mut(range.clone())?;
            match distribution {
                0 => generator.uniform(&mut part)?,
                1 => generator.normal(&mut part, T::of(100.0), T::of(1.0))?,
                _ => generator.log_normal(&mut part, T::of(0.0), T::of(1.0))?,
            }
            let values = rig.other.download(&numbers)?;
            assert!((0..80).all(|at| (values[at].into() > 0.0) == range.contains(&at)), "{range:?}: {values:?}");
        }
    }
    invalid(generator.normal(&mut rig.other.zeros(2)?, T::of(0.0), T::of(-1.0)), "the deviation -1");
    invalid(generator.log_normal(&mut rig.other.zeros(2)?, T::of(f64::NAN), T::of(1.0)), "the mean NaN");
    Ok(())
}
