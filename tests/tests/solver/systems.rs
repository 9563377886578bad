//! LU and Cholesky's factor, and what they solve.

use gpubind::portable::solver::Operation;
use gpubind_tests::families::Case;
use gpubind_tests::needs::Outcome;

use crate::netlib::{Dense, Wide};
use crate::trial::{Input, Sample, Trial, corner, identity, side_of};

pub const CASES: &[Case] = &[
    ("reference_lu_factors_and_solves", |rig| Trial::new(rig)?.sweep(lu)),
    ("reference_cholesky_factors_solves_and_inverts", |rig| Trial::new(rig)?.sweep(cholesky)),
    ("reference_cholesky_takes_batches", |rig| Trial::new(rig)?.sweep(batches)),
];

pub fn lu(t: &Trial<'_>, sample @ Sample { rows, columns, input }: Sample) -> Outcome {
    let matrix = t.general(sample);
    let (mut a, mut pivots, mut status) = (t.put(&matrix)?, t.solver.pivots(rows, columns)?, t.statuses(1)?);
    if t.is_recorded || input == Input::Deficient || t.flip() {
        queue!(t, t.solver.getrf_into(lend!(a), &mut pivots, &mut status));
        if input != Input::Deficient {
            t.succeeded(&status)?;
        }
    } else {
        pivots = call!(t, t.solver.getrf(lend!(a)))?;
    }
    check_lu(t, &t.get(&a)?, &t.solver.swaps(&pivots)?, &matrix)?;
    if rows != columns || input == Input::Deficient {
        return Ok(());
    }
    for (operation, applied, sides) in [
        (Operation::Plain, matrix.clone(), 3),
        (Operation::Transposed, matrix.transposed(), 1),
        (Operation::Adjoint, matrix.adjoint(), 2),
    ] {
        let right = t.noise(rows, sides);
        let mut b = t.put(&right)?;
        queue!(t, t.solver.getrs(operation, lend!(ref a), &pivots, lend!(b)));
        t.close("the solution", &t.get(&b)?, &t.lapack.fit(&applied, &right), rows as f64)?;
    }
    Ok(())
}

pub fn check_lu(t: &Trial<'_>, factors: &Dense, swaps: &[usize], matrix: &Dense) -> Outcome {
    let (rows, columns, least) = (matrix.rows, matrix.columns, swaps.len());
    let mut order = Vec::from_iter(0..rows);
    swaps.iter().enumerate().for_each(|(row, other)| order.swap(row, *other));
    let l = Dense::new(rows, least, |i, j| if i > j { factors.at(i, j) } else { f64::from(u8::from(i == j)).into() });
    let u = side_of(&corner(factors, least, columns), true, Wide::ZERO);
    t.close("l u", &t.product(&[&l, &u]), &Dense::new(rows, columns, |i, j| matrix.at(order[i], j)), least as f64)
}

/// Checks the `factor` of one side of `matrix`.
pub fn check_factor(t: &Trial<'_>, factor: &Dense, is_upper: bool, matrix: &Dense) -> Outcome {
    let factor = side_of(factor, is_upper, Wide::ZERO);
    let lower = if is_upper { factor.adjoint() } else { factor };
    t.close("the square of the factor", &t.product(&[&lower, &lower.adjoint()]), matrix, matrix.rows as f64)
}

pub fn cholesky(t: &Trial<'_>, sample @ Sample { rows, columns, .. }: Sample) -> Outcome {
    let (matrix, right, is_upper) = (t.hermitian(sample, true), t.noise(rows, columns), t.flip());
    let (mut a, mut b, mut status) = (t.side(&matrix, is_upper)?, t.put(&right)?, t.statuses(1)?);
    queue!(t, t.solver.potrf_into(lend!(side a), &mut status));
    t.succeeded(&status)?;
    check_factor(t, &t.get(&a)?, is_upper, &matrix)?;
    queue!(t, t.solver.potrs(lend!(ref side a), lend!(b)));
    t.close("the solution", &t.get(&b)?, &t.lapack.fit(&matrix, &right), rows as f64)?;

    let mut status = t.statuses(1)?;
    queue!(t, t.solver.potri_into(lend!(side a), &mut status));
    t.succeeded(&status)?;
    let [found, expected] = [t.get(&a)?, t.lapack.fit(&matrix, &identity(rows))];
    if found.elements.iter().filter(|it| it.is_nan()).count() != rows * rows.saturating_sub(1) / 2 {
        return Err("the other side was written".into());
    }
    t.close(
        "the inverse",
        &side_of(&found, is_upper, Wide::ZERO),
        &side_of(&expected, is_upper, Wide::ZERO),
        rows as f64,
    )
}

/// So many elements cut a batch of 3 small matrices into two calls.
pub const CUTTING: usize = 90_000;

pub fn batches(t: &Trial<'_>, sample @ Sample { rows, columns, .. }: Sample) -> Outcome {
    let (matrices, rights) =
        ([(); 3].map(|()| t.hermitian(sample, true)), [(); 3].map(|()| t.noise(rows, columns.min(3))));
    let is_upper = t.flip();
    let (mut a, mut b, mut status) = (t.sides(&matrices, is_upper)?, t.batch(&rights)?, t.statuses(3)?);
    t.rig.with_most(CUTTING, || {
        queue!(t, t.solver.potrf_batched_into(lend!(side a), &mut status));
        queue!(t, t.solver.potrs_batched(lend!(side a), lend!(b)));
        t.succeeded(&status)
    })?;
    let (factors, solutions) = (t.all(&a)?, t.all(&b)?);
    (0..3).try_for_each(|at| {
        check_factor(t, &factors[at], is_upper, &matrices[at])?;
        t.close("a solution", &solutions[at], &t.lapack.fit(&matrices[at], &rights[at]), rows as f64)
    })
}
