//! LU by panels, which keeps an overflow out of the libraries. A low bound on a call gives narrow ones.

use gpubind::ErrorKind::{InvalidValue, Singular};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;
use gpubind_tests::scenarios::rig::refused;

use crate::netlib::Dense;
use crate::systems::{CUTTING, check_lu, lu};
use crate::trial::Trial;

cases![
    reference_lu_by_panels_factors_and_solves,
    reference_lu_by_panels_swaps_across_them,
    reference_lu_by_panels_names_the_first_failed_pivot,
    reference_lu_keeps_a_tiny_column_beside_a_huge_one,
    reference_lu_divides_by_subnormal_pivots,
    reference_lu_by_panels_tells_an_overflow_from_bad_input,
    reference_lu_by_panels_ends_on_a_pivot_that_shrinks,
];

/// More rows than one block factors.
const N: usize = 36;

fn reference_lu_by_panels_factors_and_solves(rig: &Rig) -> Outcome {
    let t = Trial::new(rig)?;
    rig.with_most(CUTTING, || t.sweep(lu))
}

/// Noise has its pivots anywhere.
fn reference_lu_by_panels_swaps_across_them(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    let check = |[rows, columns]: [usize; 2]| {
        let matrix = t.noise(rows, columns);
        let mut a = t.put(&matrix)?;
        let pivots = call!(t, t.solver.getrf(lend!(a)))?;
        check_lu(t, &t.get(&a)?, &t.solver.swaps(&pivots)?, &matrix)
    };
    t.each_type(&mut || {
        rig.with_most(CUTTING, || [[20, 20], [23, 11], [11, 23], [10, 11]].into_iter().try_for_each(check))?;
        let large = [[600, 270], [270, 1100]].into_iter().filter(|_| t.is_cuda());
        [[20, 20], [21, 2], [70, 66]].into_iter().chain(large).try_for_each(check)
    })
}

fn reference_lu_by_panels_names_the_first_failed_pivot(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let noise = t.noise(20, 20);
        let matrix = Dense::new(20, 20, |i, j| noise.at(i, j) * f64::from(u8::from(j != 7 && j != 16)));
        rig.with_most(CUTTING, || {
            let mut a = t.put(&matrix)?;
            assert_eq!(refused(call!(t, t.solver.getrf(lend!(a))), Singular, &["singular"]).pivot(), Some(7));
            let (mut a, mut pivots, mut status) = (t.put(&matrix)?, t.solver.pivots(20, 20)?, t.statuses(1)?);
            queue!(t, t.solver.getrf_into(lend!(a), &mut pivots, &mut status));
            check_lu(t, &t.get(&a)?, &t.solver.swaps(&pivots)?, &matrix)
        })
    })
}

fn reference_lu_keeps_a_tiny_column_beside_a_huge_one(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let extreme = 2f64.powi(if t.is_double() { 1014 } else { 118 });
        let (noise, size) = (t.noise(N, N), |column| if column % 2 == 0 { extreme } else { 1024.0 / extreme });
        let check = || {
            let mut a = t.put(&Dense::new(N, N, |i, j| noise.at(i, j) * size(j)))?;
            let (pivots, found) = (call!(t, t.solver.getrf(lend!(a)))?, t.get(&a)?);
            let factors = Dense::new(N, N, |i, j| found.at(i, j) / if i <= j { size(j) } else { 1.0 });
            check_lu(t, &factors, &t.solver.swaps(&pivots)?, &noise)
        };
        check().and_then(|()| rig.with_most(CUTTING, check))
    })
}

/// The second column is 1 at the top, and subnormal below.
fn reference_lu_divides_by_subnormal_pivots(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let [top, tiny] = if t.is_double() { [800, -1060] } else { [40, -140] }.map(|it| 2f64.powi(it / 2).powi(2));
        let element = |i: usize, j| match (i, j) {
            (0, _) => top,
            (_, 0) => 0.0,
            _ => tiny * i as f64,
        };
        let check = |rows: usize| {
            let mut a = t.put(&Dense::new(rows, 2, |i, j| element(i, j).into()))?;
            let pivots = call!(t, t.solver.getrf(lend!(a)))?;
            let (factors, last) = (t.get(&a)?, (rows - 1) as f64);
            assert_eq!((t.solver.swaps(&pivots)?, factors.at(1, 1)), (vec![0, rows - 1], (tiny * last).into()));
            assert!((factors.at(2, 1) - 2.0 / last).norm() < 1e-6, "{}", factors.at(2, 1));
            Ok(())
        };
        [4, N].into_iter().try_for_each(|rows| check(rows).and_then(|()| rig.with_most(CUTTING, || check(rows))))
    })
}

/// The third pivot is the product of two small numbers. One of these makes it subnormal once its column is scaled.
fn reference_lu_by_panels_ends_on_a_pivot_that_shrinks(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let ([top, u], tried) = if t.is_double() { ([500, -1000], -600..-520) } else { ([60, -120], -100..-50) };
        let check = |l: i32| {
            let element = |i, j| match (i, j) {
                (0, 2) => 2f64.powi(top),
                (1, 2) => 2f64.powi(u),
                (2, 1) => 2f64.powi(l),
                _ => f64::from(u8::from(i == j && i != 2)),
            };
            let mut a = t.put(&Dense::new(7, 7, |i, j| element(i, j).into()))?;
            assert_eq!(refused(call!(t, t.solver.getrf(lend!(a))), Singular, &["singular"]).pivot(), Some(2));
            assert!(t.get(&a)?.elements.iter().all(|it| it.is_finite()));
            Ok(())
        };
        rig.with_most(CUTTING, || tried.step_by(10).try_for_each(check))
    })
}

/// The second pivot is twice the `corner`'s elements.
fn reference_lu_by_panels_tells_an_overflow_from_bad_input(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    let factor = |order, corner: f64| -> Outcome<_> {
        let element =
            |i, j| if i < 2 && j < 2 { if i > j { -corner } else { corner } } else { f64::from(u8::from(i == j)) };
        let mut a = t.put(&Dense::new(order, order, |i, j| element(i, j).into()))?;
        Ok(call!(t, t.solver.getrf(lend!(a))))
    };
    t.each_type(&mut || {
        let check = |order| {
            let huge = if t.is_double() { 1e308 } else { 3e38 };
            assert_eq!(refused(factor(order, huge)?, Singular, &["not finite"]).pivot(), Some(1));
            refused(factor(order, f64::INFINITY)?, InvalidValue, &["infinite or NaN"]);
            Ok(())
        };
        rig.with_most(CUTTING, || [4, 12].into_iter().try_for_each(check))
    })
}
