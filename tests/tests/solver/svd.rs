//! Singular values and vectors.

use gpubind_tests::families::Case;
use gpubind_tests::needs::Outcome;

use crate::netlib::Dense;
use crate::systems::CUTTING;
use crate::trial::{Input, Sample, Trial, column, corner, diagonal};

pub const CASES: &[Case] = &[
    ("reference_singular_values_match", |rig| Trial::new(rig)?.sweep(by_qr)),
    ("reference_singular_values_by_jacobi_match", |rig| Trial::new(rig)?.sweep(jacobi)),
    ("reference_largest_singular_values_match", |rig| Trial::new(rig)?.sweep(partial)),
];

/// The columns of `u` and of `v`, which are thin or full by the seed.
fn widths(t: &Trial<'_>, Sample { rows, columns, .. }: Sample) -> [usize; 2] {
    if t.flip() { [rows, columns] } else { [rows.min(columns); 2] }
}

pub fn check_values(t: &Trial<'_>, matrix: &Dense, s: &Dense, terms: f64) -> Outcome {
    t.close("s", s, &column(&t.lapack.singular_values(matrix)[..s.rows]), terms)
}

pub fn check(t: &Trial<'_>, matrix: &Dense, [u, s, v]: [&Dense; 3], terms: f64) -> Outcome {
    check_values(t, matrix, s, terms)?;
    t.orthonormal("u", u, terms)?;
    t.orthonormal("v", v, terms)?;
    let middle = corner(&diagonal(s), u.columns, v.columns);
    t.close("a v", &t.product(&[u, &middle]), &t.product(&[matrix, v]), terms)
}

fn by_qr(t: &Trial<'_>, sample: Sample) -> Outcome {
    by_qr_of(t, t.general(sample))
}

pub fn by_qr_of(t: &Trial<'_>, matrix @ Dense { rows, columns, .. }: Dense) -> Outcome {
    let ([left, right], terms) = (widths(t, Sample { rows, columns, input: Input::Plain }), (rows + columns) as f64);
    let (mut a, mut s) = (t.put(&matrix)?, t.vectors(rows.min(columns), 1, true)?);
    let (mut u, mut vh) = (t.blank(rows, left, 1)?, t.blank(right, columns, 1)?);
    call!(t, t.solver.gesvd(lend!(a), lend!(reals s), lend!(u), lend!(vh)))?;
    check(t, &matrix, [&t.get(&u)?, &t.get(&s)?, &t.get(&vh)?.adjoint()], terms)?;
    let (mut a, mut s) = (t.put(&matrix)?, t.vectors(rows.min(columns), 1, true)?);
    call!(t, t.solver.gesvd_values(lend!(a), lend!(reals s)))?;
    check_values(t, &matrix, &t.get(&s)?, terms)
}

pub fn jacobi(t: &Trial<'_>, sample: Sample) -> Outcome {
    jacobi_of(t, [(); 3].map(|()| t.general(sample)))
}

pub fn jacobi_of(t: &Trial<'_>, matrices @ [Dense { rows, columns, .. }, ..]: [Dense; 3]) -> Outcome {
    let [left, right] = widths(t, Sample { rows, columns, input: Input::Plain });
    let (mut a, mut s, mut status) = (t.batch(&matrices)?, t.vectors(rows.min(columns), 3, true)?, t.statuses(3)?);
    let (mut u, mut v, terms) = (t.blank(rows, left, 3)?, t.blank(columns, right, 3)?, (rows + columns) as f64 * 2.0);
    t.rig.with_most(CUTTING, || {
        if !t.is_cuda() || rows.max(columns) > 32 {
            return Ok(call!(t, t.solver.gesvdj(lend!(a), lend!(reals s), lend!(u), lend!(v)))?);
        }
        queue!(t, t.solver.gesvdj_into(lend!(a), lend!(reals s), lend!(u), lend!(v), &mut status));
        t.succeeded(&status)
    })?;
    let [u, s, v] = [t.all(&u)?, t.all(&s)?, t.all(&v)?];
    (0..3).try_for_each(|at| check(t, &matrices[at], [&u[at], &s[at], &v[at]], terms))?;
    let (mut a, mut s) = (t.put(&matrices[0])?, t.vectors(rows.min(columns), 1, true)?);
    call!(t, t.solver.gesvdj_values(lend!(a), lend!(reals s)))?;
    check_values(t, &matrices[0], &t.get(&s)?, terms)
}

pub fn partial(t: &Trial<'_>, sample @ Sample { rows, columns, input }: Sample) -> Outcome {
    let (matrices, least) = ([(); 3].map(|()| t.general(sample)), rows.min(columns));
    let rank = if input == Input::Deficient || t.flip() { least / 2 } else { least };
    let (mut a, mut s, mut status) = (t.batch(&matrices)?, t.vectors(rank, 3, true)?, t.statuses(3)?);
    let (mut u, mut v) = (t.blank(rows, rank, 3)?, t.blank(columns, rank, 3)?);
    t.rig.with_most(CUTTING, || {
        let blocks = if t.is_recorded { !t.is_cuda() } else { t.flip() };
        if blocks {
            return Ok(call!(t, t.solver.gesvda(lend!(a), lend!(reals s), lend!(u), lend!(v)))?);
        }
        queue!(t, t.solver.gesvda_into(lend!(a), lend!(reals s), lend!(u), lend!(v), &mut status));
        t.succeeded(&status)
    })?;
    let [u, s, v] = [t.all(&u)?, t.all(&s)?, t.all(&v)?];
    (0..3).try_for_each(|at| check(t, &matrices[at], [&u[at], &s[at], &v[at]], (rows + columns) as f64 * 32.0))
}
