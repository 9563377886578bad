//! Spectra with values that are equal, 0 or far apart.

use gpubind::portable::solver::{Job, Problem, Selection};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;

use crate::eigen::Expected;
use crate::netlib::{Dense, Wide};
use crate::svd;
use crate::trial::{Input, Sample, Trial, column, corner, diagonal, identity};

cases![
    reference_a_selection_cuts_through_equal_eigenvalues,
    reference_the_largest_singular_values_may_be_equal,
    reference_jacobi_keeps_small_and_equal_singular_values,
    reference_a_pair_may_be_badly_scaled,
];

/// A seeded unitary matrix.
fn reflector(t: &Trial<'_>, order: usize) -> Dense {
    let (v, one) = (t.noise(order, 1), identity(order));
    let factor = 2.0 / t.product(&[&v.adjoint(), &v]).at(0, 0).re;
    Dense::new(order, order, |i, j| one.at(i, j) - v.at(i, 0) * v.at(j, 0).conj() * factor)
}

/// Matrices with each of the `spectra` as their singular values: one that is diagonal, and one that is not.
fn with_values(t: &Trial<'_>, [rows, columns]: [usize; 2], spectra: &[[f64; 4]]) -> Vec<Dense> {
    let plain = spectra.iter().map(|values| corner(&diagonal(&column(values)), rows, columns));
    plain.flat_map(|it| [t.product(&[&reflector(t, rows), &it, &reflector(t, columns)]), it]).collect()
}

fn reference_a_selection_cuts_through_equal_eigenvalues(rig: &Rig) -> Outcome {
    let (t, one, job) = (&Trial::new(rig)?, identity(4), Job::Vectors);
    let all = [
        ([1.0, 2.0, 1.0, 2.0], Selection::Indices(1..3), 1..3),
        ([1.0; 4], Selection::Indices(0..2), 0..2),
        ([0.0; 4], Selection::Indices(0..4), 0..4),
        ([2.0, 3.0, 2.0, 1.0], Selection::Between(1.5, 2.5), 1..3),
        ([1.0; 4], Selection::Between(2.0, 3.0), 4..4),
    ];
    t.each_type(&mut || {
        for ((values, selection, places), is_pair) in
            all.iter().flat_map(|it| [(it.clone(), false), (it.clone(), true)])
        {
            let matrix = diagonal(&column(&values));
            let (mut a, mut b, mut w) = (t.side(&matrix, true)?, t.side(&one, true)?, t.vectors(4, 1, true)?);
            let count = match is_pair {
                true => call!(
                    t,
                    t.solver.sygvdx(Problem::AxBx, job, selection, lend!(side a), lend!(side b), lend!(reals w))
                ),
                false => call!(t, t.solver.syevdx(job, selection, lend!(side a), lend!(reals w))),
            };
            let mut expected = Expected::new(t, Problem::AxBx, &matrix, &one);
            expected.end = places.end;
            expected.check(t, job, [places.start, count?], [&t.get(&a)?, &t.get(&w)?])?;
        }
        Ok(())
    })
}

fn reference_the_largest_singular_values_may_be_equal(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    let spectra = [[4.0, 3.0, 2.0, 1.0], [1.0; 4], [2.0, 2.0, 1.0, 1.0], [3.0, 2.0, 1.0, 1.0], [2.0, 1.0, 0.0, 0.0]];
    t.each_type(&mut || {
        [[5, 4], [4, 5]].into_iter().try_for_each(|shape @ [rows, columns]| {
            // cuSOLVER may give up on a value of 0.
            let matrices = with_values(t, shape, &spectra[..5 - usize::from(t.is_cuda())]);
            let (mut a, count) = (t.batch(&matrices)?, matrices.len());
            let (mut s, mut u, mut v) =
                (t.vectors(3, count, true)?, t.blank(rows, 3, count)?, t.blank(columns, 3, count)?);
            call!(t, t.solver.gesvda(lend!(a), lend!(reals s), lend!(u), lend!(v)))?;
            let [u, s, v] = [t.all(&u)?, t.all(&s)?, t.all(&v)?];
            (0..count).try_for_each(|at| svd::check(t, &matrices[at], [&u[at], &s[at], &v[at]], 288.0))
        })
    })
}

fn reference_jacobi_keeps_small_and_equal_singular_values(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let root = t.epsilon().sqrt();
        let spectra = [[4.0, 3.0, 2.0, 1.0], [1.0; 4], [1.0, root, root / 2.0, root / 4.0]];
        [[5, 4], [4, 5], [33, 4]].into_iter().try_for_each(|shape @ [rows, columns]| {
            let matrices = with_values(t, shape, &spectra);
            let (mut a, mut s) = (t.batch(&matrices)?, t.vectors(4, 6, true)?);
            let (mut u, mut v) = (t.blank(rows, 4, 6)?, t.blank(columns, 4, 6)?);
            call!(t, t.solver.gesvdj(lend!(a), lend!(reals s), lend!(u), lend!(v)))?;
            let (mut a, mut alone) = (t.batch(&matrices)?, t.vectors(4, 6, true)?);
            call!(t, t.solver.gesvdj_values(lend!(a), lend!(reals alone)))?;
            let [u, s, v, alone] = [t.all(&u)?, t.all(&s)?, t.all(&v)?, t.all(&alone)?];
            (0..6).try_for_each(|at| {
                assert!(s[at].elements.is_sorted_by_key(|it: &Wide| -it.re), "{:?} do not fall", s[at].elements);
                svd::check(t, &matrices[at], [&u[at], &s[at], &v[at]], 8.0)?;
                svd::check_values(t, &matrices[at], &alone[at], 8.0)
            })
        })
    })
}

fn reference_a_pair_may_be_badly_scaled(rig: &Rig) -> Outcome {
    let t = &Trial::new(rig)?;
    t.each_type(&mut || {
        let (tiny, huge) = (t.scale(Input::Tiny), t.scale(Input::Huge));
        let top = if t.is_double() { f64::MAX } else { f32::MAX.into() } / 4.0;
        // The factors of `a`, of `b`, and of the second element of its diagonal.
        for [first, second, small] in [[1.0, 1.0, tiny], [huge, huge, tiny], [top, top, 2f64.powi(-30)]] {
            let plain = t.hermitian(Sample { rows: 6, columns: 6, input: Input::Plain }, false);
            let graded = Dense::diagonal(6, |i| if i == 1 { small } else { 1.0 }.into());
            let expected = column(&t.lapack.eigenvalues(1, &plain, &graded));
            let [matrix, definite] =
                [(&plain, first), (&graded, second)].map(|(it, by)| Dense::new(6, 6, |i, j| it.at(i, j) * by));
            for method in 0..3 {
                let (mut a, mut b, mut w) =
                    (t.side(&matrix, false)?, t.side(&definite, false)?, t.vectors(6, 1, true)?);
                let (problem, job, all) = (Problem::AxBx, Job::Vectors, Selection::Indices(0..6));
                let what = format!("w by method {method}, with {first:e} and {small:e},");
                match method {
                    0 => call!(t, t.solver.sygvd(problem, job, lend!(side a), lend!(side b), lend!(reals w))),
                    1 => call!(t, t.solver.sygvj(problem, job, lend!(side a), lend!(side b), lend!(reals w))),
                    _ => call!(
                        t,
                        t.solver.sygvdx(problem, job, all, lend!(side a), lend!(side b), lend!(reals w)).map(drop)
                    ),
                }
                .map_err(|error| format!("{what} {error:?}"))?;
                t.close(&what, &t.get(&w)?, &expected, 24.0)?;
            }
        }
        Ok(())
    })
}
