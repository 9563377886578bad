//! Matrices with columns whose squares underflow, from the start or once reflectors have cancelled them a few times.

use gpubind::portable::solver::{Job, Problem};
use gpubind_tests::families::{Case, Rig};
use gpubind_tests::needs::Outcome;

use crate::eigen::{self, Expected};
use crate::netlib::{Dense, Wide};
use crate::trial::{Input, Sample, Trial, identity};
use crate::{householder, svd};

pub const CASES: &[Case] = &[
    ("reference_shrinking_columns_keep_eigenvectors_right", |rig| each(rig, eigen::values_of)),
    ("reference_shrinking_columns_keep_pairs_right", |rig| each(rig, pair)),
    ("reference_shrinking_columns_keep_singular_vectors_right", |rig| each(rig, svd::by_qr_of)),
    ("reference_shrinking_columns_keep_jacobi_right", |rig| {
        each(rig, |t, it| svd::jacobi_of(t, std::array::repeat(it)))
    }),
    ("reference_shrinking_columns_keep_qr_right", |rig| each(rig, householder::qr_of)),
    ("reference_shrinking_columns_keep_bidiagonal_forms_right", |rig| each(rig, householder::bidiagonal_of)),
    ("reference_shrinking_columns_keep_tridiagonal_forms_right", |rig| each(rig, householder::tridiagonal_of)),
    ("reference_a_diagonal_keeps_its_small_eigenvalues", exact),
];

/// Hermitian matrices of an order, with their names.
fn matrices(t: &Trial<'_>, order: usize) -> Vec<(String, Dense)> {
    let real = |element: &dyn Fn(usize, usize) -> f64| Dense::new(order, order, |i, j| element(i, j).into());
    let mut all = Vec::new();
    for value in [1.0, 1.375, 0.1f32.into(), 1.37f32.into()].into_iter().skip(if t.is_cuda() { 0 } else { 3 }) {
        all.push((format!("all {value}"), real(&|_, _| value)));
        for hubs in [1, order / 3] {
            all.push((format!("{hubs} hubs of {value}"), real(&|i, j| value * f64::from((i < hubs) != (j < hubs)))));
        }
    }
    for width in [2, 3, 7].into_iter().skip(if t.is_cuda() { 0 } else { 2 }) {
        let is_child = |i: usize, j| i > 0 && (i - 1) / width == j;
        all.push((format!("a tree of width {width}"), real(&|i, j| (is_child(i, j) || is_child(j, i)).into())));
        all.push((format!("{width} cliques"), real(&|i, j| (i % width == j % width).into())));
        all.push((format!("a bell of {width}"), real(&|i, j| (-((i.abs_diff(j) * width).pow(2) as f64)).exp())));
    }
    let noise = t.hermitian(Sample { rows: order, columns: order, input: Input::Plain }, false);
    let exponents = if t.is_double() { [530, 300, 520, 546, 601, 1000] } else { [70, 40, 64, 75, 86, 110] };
    for exponent in exponents.into_iter().take(if t.is_cuda() { 6 } else { 1 }) {
        let [small, root] = [exponent, exponent / 2].map(|it| 2f64.powi(-it));
        let graded = |i, j| match [i, j].map(|at| at == 1) {
            [true, true] => Wide::ONE,
            [false, false] => noise.at(i, j) * small,
            _ => noise.at(i, j) * root,
        };
        let beside =
            |ones| Dense::new(order, order, |i, j| if i == j && i < ones { Wide::ONE } else { noise.at(i, j) * small });
        all.push((format!("graded by {small:e}"), Dense::new(order, order, graded)));
        all.extend([1, order].map(|ones| (format!("{small:e} beside {ones} ones"), beside(ones))));
    }
    all
}

fn each(rig: &Rig, check: fn(&Trial<'_>, Dense) -> Outcome) -> Outcome {
    let (t, mut failures) = (&Trial::new(rig)?, Vec::new());
    t.each_type(&mut || {
        // A column of doubles needs more steps, and only a real GPU has the time for the libraries' blocks.
        let orders = if t.is_cuda() { vec![6, 12, 40, 100] } else { vec![if t.is_double() { 16 } else { 12 }] };
        for (order, (name, matrix)) in orders.into_iter().flat_map(|it| std::iter::repeat(it).zip(matrices(t, it))) {
            failures
                .extend(check(t, matrix).err().map(|it| format!("{} {order} rows, {name}: {it:?}", t.letter.get())));
        }
        Ok(())
    })?;
    if failures.is_empty() { Ok(()) } else { Err(failures.join("; ").into()) }
}

fn pair(t: &Trial<'_>, matrix: Dense) -> Outcome {
    let (rows, one, is_upper) = (matrix.rows, identity(matrix.rows), t.flip());
    let problem = if t.flip() { Problem::AxBx } else { Problem::Abx };
    let (mut a, mut b, mut w) = (t.side(&matrix, is_upper)?, t.side(&one, is_upper)?, t.vectors(rows, 1, true)?);
    call!(t, t.solver.sygvd(problem, Job::Vectors, lend!(side a), lend!(side b), lend!(reals w)))?;
    Expected::new(t, problem, &matrix, &one).check(t, Job::Vectors, [0, rows], [&t.get(&a)?, &t.get(&w)?])
}

/// Only a matrix that is in doubt is shaken.
fn exact(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let values = [0.0, 2f64.powi(if t.is_double() { -390 } else { -40 }), 0.5, 3.0];
        let matrix = Dense::new(4, 4, |i, j| if i == j { values[(i + 2) % 4].into() } else { Wide::ZERO });
        let (mut a, mut w) = (t.side(&matrix, t.flip())?, t.vectors(4, 1, true)?);
        call!(t, t.solver.syevd(Job::Vectors, lend!(side a), lend!(reals w)))?;
        for (found, value) in t.get(&w)?.elements.iter().zip(values) {
            assert!((found.re - value).abs() <= value * t.epsilon() * 4.0, "{found} is not {value}");
        }
        Ok(())
    })
}
