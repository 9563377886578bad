//! QR, least squares, and the bidiagonal and tridiagonal forms.

use gpubind::portable::solver::{Operation, Side};
use gpubind_tests::families::{Case, Rig};
use gpubind_tests::needs::Outcome;

use crate::netlib::{Dense, Wide};
use crate::trial::{Input, Sample, Trial, corner, side_of};

pub const CASES: &[Case] = &[
    ("reference_qr_factors_and_multiplies", |rig| Trial::new(rig)?.sweep(qr)),
    ("reference_least_squares_match", |rig| Trial::new(rig)?.sweep(least_squares)),
    ("reference_least_squares_take_columns_of_any_size", graded),
    ("reference_bidiagonal_forms_give_their_matrix", |rig| Trial::new(rig)?.sweep(bidiagonal)),
    ("reference_tridiagonal_forms_give_their_matrix", |rig| Trial::new(rig)?.sweep(tridiagonal)),
];

/// A seeded side and operation, a matrix for them, and what `q` makes of that.
fn multiplied(t: &Trial<'_>, q: &Dense) -> (Side, Operation, Dense, Dense) {
    let (operation, q) = if t.flip() { (Operation::Plain, q.clone()) } else { (Operation::Adjoint, q.adjoint()) };
    let (side, c) = if t.flip() { (Side::Left, t.noise(q.rows, 3)) } else { (Side::Right, t.noise(3, q.rows)) };
    let product = t.product(&if side == Side::Left { [&q, &c] } else { [&c, &q] });
    (side, operation, c, product)
}

pub fn qr(t: &Trial<'_>, sample: Sample) -> Outcome {
    qr_of(t, t.general(sample))
}

pub fn qr_of(t: &Trial<'_>, matrix @ Dense { rows, columns, .. }: Dense) -> Outcome {
    let (mut a, mut tau) = (t.put(&matrix)?, t.vectors(rows.min(columns), 1, false)?);
    queue!(t, t.solver.geqrf(lend!(a), lend!(all tau)));
    let factors = t.get(&a)?;
    let mut q = t.put(&corner(&factors, rows, rows))?;
    queue!(t, t.solver.orgqr(lend!(q), lend!(all tau)));
    let q = t.get(&q)?;
    t.orthonormal("q", &q, rows as f64)?;
    t.close("q r", &t.product(&[&q, &side_of(&factors, true, Wide::ZERO)]), &matrix, rows as f64)?;
    (0..2).try_for_each(|_| {
        let (side, operation, c, product) = multiplied(t, &q);
        let mut c = t.put(&c)?;
        queue!(t, t.solver.ormqr(side, operation, lend!(a), lend!(all tau), lend!(c)));
        t.close("the product", &t.get(&c)?, &product, rows as f64)
    })
}

pub fn least_squares(t: &Trial<'_>, sample @ Sample { rows, columns, input }: Sample) -> Outcome {
    let matrix = t.general(sample);
    let a = t.put(&matrix)?;
    // More sides than columns go another way.
    [0, 1, columns + 1].into_iter().try_for_each(|sides| {
        let right = t.noise(rows, sides);
        let (b, mut x, mut status) = (t.put(&right)?, t.blank(columns, sides, 1)?, t.statuses(1)?);
        queue!(t, t.solver.gels_into(lend!(ref a), lend!(ref b), lend!(x), &mut status));
        if input == Input::Deficient {
            let (found, first) = (t.rig.other.download(&status)?[0], rows.min(columns) / 2 + 1);
            return if found == first as i32 {
                Ok(())
            } else {
                Err(format!("the status is {found}, not {first}").into())
            };
        }
        t.succeeded(&status)?;
        t.close("the solution", &t.get(&x)?, &t.lapack.fit(&matrix, &right), (rows + columns) as f64 * 4.0)
    })
}

fn graded(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let (plain, right) = (t.general(Sample { rows: 9, columns: 3, input: Input::Plain }), t.noise(9, 1));
        let scales = [Input::Tiny, Input::Plain, Input::Huge].map(|input| t.scale(input));
        let a = t.put(&Dense::new(9, 3, |i, j| plain.at(i, j) * scales[j]))?;
        let (b, mut x) = (t.put(&right)?, t.blank(3, 1, 1)?);
        call!(t, t.solver.gels(lend!(ref a), lend!(ref b), lend!(x)))?;
        let x = t.get(&x)?;
        t.close("the solution", &Dense::new(3, 1, |i, _| x.at(i, 0) * scales[i]), &t.lapack.fit(&plain, &right), 36.0)
    })
}

/// The matrix with `d` on its diagonal and `e` above that, and if it is `mirrored` below too.
fn banded([d, e]: [Dense; 2], is_mirrored: bool) -> Dense {
    Dense::new(d.rows, d.rows, |i, j| match i.abs_diff(j) {
        0 => d.at(i, 0),
        1 if i < j || is_mirrored => e.at(i.min(j), 0),
        _ => Wide::ZERO,
    })
}

pub fn bidiagonal(t: &Trial<'_>, sample: Sample) -> Outcome {
    let (rows, columns) = (sample.rows.max(sample.columns), sample.rows.min(sample.columns));
    bidiagonal_of(t, t.general(Sample { rows, columns, ..sample }))
}

pub fn bidiagonal_of(t: &Trial<'_>, matrix @ Dense { rows, columns, .. }: Dense) -> Outcome {
    let (mut a, mut d, mut e) =
        (t.put(&matrix)?, t.vectors(columns, 1, true)?, t.vectors(columns.saturating_sub(1), 1, true)?);
    let (mut tauq, mut taup) = (t.vectors(columns, 1, false)?, t.vectors(columns, 1, false)?);
    queue!(t, t.solver.gebrd(lend!(a), lend!(reals d), lend!(reals e), lend!(all tauq), lend!(all taup)));
    let mut top = t.put(&corner(&t.get(&a)?, columns, columns))?;
    for (side, factor, tau) in [(Side::Left, &mut a, &mut tauq), (Side::Right, &mut top, &mut taup)] {
        queue!(t, t.solver.orgbr(side, lend!(factor), lend!(all tau)));
        t.orthonormal("a factor", &t.get(factor)?, rows as f64)?;
    }
    let middle = banded([t.get(&d)?, t.get(&e)?], false);
    t.close("q b p", &t.product(&[&t.get(&a)?, &middle, &t.get(&top)?]), &matrix, rows as f64)
}

pub fn tridiagonal(t: &Trial<'_>, sample: Sample) -> Outcome {
    tridiagonal_of(t, t.hermitian(sample, false))
}

pub fn tridiagonal_of(t: &Trial<'_>, matrix @ Dense { rows, .. }: Dense) -> Outcome {
    let (is_upper, fewer) = (t.flip(), rows.saturating_sub(1));
    let (mut a, mut tau) = (t.side(&matrix, is_upper)?, t.vectors(fewer, 1, false)?);
    let (mut d, mut e) = (t.vectors(rows, 1, true)?, t.vectors(fewer, 1, true)?);
    queue!(t, t.solver.sytrd(lend!(side a), lend!(reals d), lend!(reals e), lend!(all tau)));
    let mut q = t.side(&t.get(&a)?, is_upper)?;
    if t.is_cuda() {
        call!(t, t.solver.orgtr(lend!(side q), lend!(all tau)))?;
    } else {
        queue!(t, t.solver.orgtr(lend!(side q), lend!(all tau)));
    }
    let (q, middle) = (t.get(&q)?, banded([t.get(&d)?, t.get(&e)?], true));
    t.orthonormal("q", &q, rows as f64)?;
    t.close("q t q", &t.product(&[&q, &middle, &q.adjoint()]), &matrix, rows as f64)?;
    let (side, operation, c, product) = multiplied(t, &q);
    let mut c = t.put(&c)?;
    queue!(t, t.solver.ormtr(side, operation, lend!(side a), lend!(all tau), lend!(c)));
    t.close("the product", &t.get(&c)?, &product, rows as f64)
}
