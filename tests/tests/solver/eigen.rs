//! Eigenvalues and eigenvectors, of one Hermitian matrix and of pairs.

use gpubind::portable::solver::{Job, Problem, Selection};
use gpubind_tests::families::Case;
use gpubind_tests::needs::Outcome;

use crate::netlib::Dense;
use crate::systems::{CUTTING, check_factor};
use crate::trial::{Input, Sample, Trial, column, corner, diagonal, identity};

pub const CASES: &[Case] = &[
    ("reference_eigenvalues_match", |rig| Trial::new(rig)?.sweep(single)),
    ("reference_eigenvalues_of_batches_match", |rig| Trial::new(rig)?.sweep(batches)),
    ("reference_eigenvalues_of_pairs_match", |rig| Trial::new(rig)?.sweep(pairs)),
];

/// An equation, with LAPACK's values for it.
pub struct Expected<'a> {
    problem: Problem,
    a: &'a Dense,
    b: &'a Dense,
    pub values: Vec<f64>,
    /// The place after the last that is wanted.
    pub end: usize,
}

impl<'a> Expected<'a> {
    pub fn new(t: &Trial<'_>, problem: Problem, a: &'a Dense, b: &'a Dense) -> Self {
        Self { problem, a, b, values: t.lapack.eigenvalues(problem as usize + 1, a, b), end: a.rows }
    }

    /// A seeded selection of the upper values, and the place of the first. An interval starts in the widest gap.
    fn selection(&self, t: &Trial<'_>) -> (Selection, usize) {
        let (values, len) = (&self.values, self.values.len());
        let gap = |at: &usize| values[*at] - values[at - 1];
        match (1..len).max_by(|a, b| gap(a).total_cmp(&gap(b))) {
            Some(first) if t.flip() && gap(&first) > values[first].abs() * 1e-3 => {
                (Selection::Between(values[first] - gap(&first) / 2.0, f64::INFINITY), first)
            }
            first => (Selection::Indices(first.unwrap_or(0)..len), first.unwrap_or(0)),
        }
    }

    /// Checks the `count` values from the `first`, and for such a `job` their vectors.
    pub fn check(&self, t: &Trial<'_>, job: Job, [first, count]: [usize; 2], [a, w]: [&Dense; 2]) -> Outcome {
        let (order, terms) = (self.a.rows, self.a.rows as f64 * 4.0);
        if first + count != self.end {
            return Err(format!("there are {count} values from {first}").into());
        }
        let (w, v) = (corner(w, count, 1), corner(a, order, count));
        let all = Dense::new(order, 1, |i, _| {
            if (first..self.end).contains(&i) { w.at(i - first, 0) } else { self.values[i].into() }
        });
        t.close("w", &all, &column(&self.values), terms)?;
        if job == Job::Values {
            return Ok(());
        }
        let (scaled, weighted) = (t.product(&[&v, &diagonal(&w)]), t.product(&[self.b, &v]));
        let (left, right, weighted) = match self.problem {
            Problem::AxBx => (t.product(&[self.a, &v]), t.product(&[self.b, &scaled]), weighted),
            Problem::Abx => (t.product(&[self.a, &weighted]), scaled, weighted),
            _ => (t.product(&[self.b, &t.product(&[self.a, &v])]), scaled, t.lapack.fit(self.b, &v)),
        };
        t.close("the square of v", &t.product(&[&v.adjoint(), &weighted]), &identity(count), terms)?;
        t.close("the equation", &left, &right, terms * 2.0)
    }
}

fn job(t: &Trial<'_>) -> Job {
    if t.flip() && t.flip() { Job::Values } else { Job::Vectors }
}

fn single(t: &Trial<'_>, sample: Sample) -> Outcome {
    values_of(t, t.hermitian(sample, false))
}

pub fn values_of(t: &Trial<'_>, matrix @ Dense { rows, .. }: Dense) -> Outcome {
    let one = identity(rows);
    let expected = Expected::new(t, Problem::AxBx, &matrix, &one);
    (0..3).try_for_each(|method| {
        let (job, mut a, mut w) = (job(t), t.side(&matrix, t.flip())?, t.vectors(rows, 1, true)?);
        let (selection, first) = expected.selection(t);
        let found = match method {
            0 => call!(t, t.solver.syevd(job, lend!(side a), lend!(reals w))).map(|()| [0, rows]),
            1 => call!(t, t.solver.syevj(job, lend!(side a), lend!(reals w))).map(|()| [0, rows]),
            _ => call!(t, t.solver.syevdx(job, selection, lend!(side a), lend!(reals w))).map(|count| [first, count]),
        };
        let checked = expected.check(t, job, found?, [&t.get(&a)?, &t.get(&w)?]);
        checked.map_err(|error| format!("by method {method}: {error:?}").into())
    })
}

pub fn batches(t: &Trial<'_>, sample @ Sample { rows, .. }: Sample) -> Outcome {
    let (matrices, job, one) = ([(); 3].map(|()| t.hermitian(sample, false)), job(t), identity(rows));
    let (mut a, mut w, mut status) = (t.sides(&matrices, t.flip())?, t.vectors(rows, 3, true)?, t.statuses(3)?);
    t.rig.with_most(CUTTING, || {
        let mut work = || call!(t, t.solver.syevj_into(job, lend!(side a), lend!(reals w), &mut status));
        Ok(if t.is_cuda() && rows <= 32 { t.queue(&mut work) } else { work() }?)
    })?;
    t.succeeded(&status)?;
    let (a, w) = (t.all(&a)?, t.all(&w)?);
    (0..3).try_for_each(|at| {
        Expected::new(t, Problem::AxBx, &matrices[at], &one).check(t, job, [0, rows], [&a[at], &w[at]])
    })
}

fn pairs(t: &Trial<'_>, sample @ Sample { rows, input, .. }: Sample) -> Outcome {
    let mut problems = [Problem::AxBx, Problem::Abx, Problem::Bax];
    t.rng.borrow_mut().shuffle(&mut problems);
    problems.into_iter().enumerate().try_for_each(|(method, problem)| {
        // The values stay near 1.
        let input = match (input, problem) {
            (Input::Huge, Problem::Abx | Problem::Bax) => Input::Tiny,
            (Input::Tiny, Problem::Abx | Problem::Bax) => Input::Huge,
            _ => input,
        };
        let (matrix, definite) = (t.hermitian(sample, false), t.hermitian(Sample { input, ..sample }, true));
        let (expected, job, is_upper) = (Expected::new(t, problem, &matrix, &definite), job(t), t.flip());
        let (mut a, mut b, mut w) =
            (t.side(&matrix, is_upper)?, t.side(&definite, is_upper)?, t.vectors(rows, 1, true)?);
        let (selection, first) = expected.selection(t);
        let found =
            match method {
                0 => call!(t, t.solver.sygvd(problem, job, lend!(side a), lend!(side b), lend!(reals w)))
                    .map(|()| [0, rows]),
                1 => call!(t, t.solver.sygvj(problem, job, lend!(side a), lend!(side b), lend!(reals w)))
                    .map(|()| [0, rows]),
                _ => call!(t, t.solver.sygvdx(problem, job, selection, lend!(side a), lend!(side b), lend!(reals w)))
                    .map(|count| [first, count]),
            };
        let checked = expected.check(t, job, found?, [&t.get(&a)?, &t.get(&w)?]);
        let checked = checked.and(check_factor(t, &t.get(&b)?, is_upper, &definite));
        checked.map_err(|error| format!("{problem:?} by method {method}: {error:?}").into())
    })
}
