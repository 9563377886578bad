//! Arguments that must be refused, and the handle itself.

use std::fmt::Debug;

use gpubind::ErrorKind::{self, InvalidValue, OutOfMemory, Unsupported};
use gpubind::portable::Buffer;
use gpubind::portable::solver::{Determinism, Job, Matrix, Operation, Problem, Selection, Side, Solver};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;
use gpubind_tests::scenarios::rig::refused;
use num_complex::Complex;

use crate::simulation;

cases![
    reference_wrong_shapes_change_nothing,
    reference_calls_that_block_are_not_recorded,
    reference_work_outlives_its_solver_and_its_pivots,
    a_solver_keeps_its_settings,
    simulated_pivots_stay_within_their_matrix,
    simulated_routines_are_not_repeated_on_what_they_overwrote,
    simulated_workspaces_past_31_bits_are_unsupported,
];

fn start(rig: &Rig) -> Outcome<(Solver, [Buffer<f32>; 4])> {
    simulation::prepare(rig)?;
    let ones = || rig.other.upload(&[1.0; 12]);
    Ok((Solver::new(&rig.stream)?, [ones()?, ones()?, ones()?, ones()?]))
}

fn m<D>(data: D, rows: usize, columns: usize) -> Matrix<D> {
    Matrix::column_major(data, rows, columns)
}

#[track_caller]
fn fails<R: Debug>(kind: ErrorKind, result: gpubind::Result<R>, words: &str) {
    assert!(refused(result, kind, &[words]).location().file().ends_with("misuse.rs"));
}

fn reference_wrong_shapes_change_nothing(rig: &Rig) -> Outcome {
    let (solver, [a, b, c, d]) = &mut start(rig)?;
    let (mut pivots, mut two) = (solver.pivots(4, 3)?, rig.other.zeros::<i32>(2)?);
    let (plain, job, mut three) = (Operation::Plain, Job::Vectors, d.slice_mut(..3)?);
    fails(InvalidValue, solver.getrf(m(&mut *a, 4, 4)), "needs 16 elements");
    fails(InvalidValue, solver.getrf(m(&mut *a, 2, 2).batched(2, 4)), "has 2 matrices");
    fails(InvalidValue, solver.getrf_into(m(&mut *a, 4, 3), &mut pivots, &mut two), "`status` has 2 elements");
    // These pivots may name a fourth row.
    fails(InvalidValue, solver.getrs(plain, m(&*a, 3, 3), &pivots, m(&mut *b, 3, 1)), "pivots are for 4 by 3");
    fails(InvalidValue, solver.getrs(plain, m(&*a, 4, 3), &pivots, m(&mut *b, 4, 1)), "must be 4 by 4");
    fails(InvalidValue, solver.getrs(plain, m(&*a, 3, 3), &pivots, m(&mut *b, 2, 1)), "`b` is 2 by 1");
    fails(InvalidValue, solver.potrf(m(&mut *a, 4, 3).upper()), "must be 4 by 4");
    fails(InvalidValue, solver.potrf(m(&mut *a, 3, 3).upper().with_unit_diagonal()), "unit diagonal");
    fails(InvalidValue, solver.potrf_batched(m(&mut *a, 2, 2).batched(2, 1).upper()), "follow each other");
    fails(InvalidValue, solver.potrs(m(&*a, 3, 3).upper(), m(&mut *b, 4, 1)), "`b` is 4 by 1");
    fails(InvalidValue, solver.potrs_batched(m(&mut *a, 2, 2).batched(3, 4).lower(), m(&mut *b, 2, 1)), "needs 3");
    fails(InvalidValue, solver.geqrf(m(&mut *a, 4, 2), &mut three), "`tau` has 3 elements, and needs 2");
    fails(InvalidValue, solver.orgqr(m(&mut *a, 3, 4), &mut three), "as many as rows");
    fails(InvalidValue, solver.orgqr(m(&mut *a, 4, 2), &mut three), "from 3 columns");
    fails(InvalidValue, solver.orgbr(Side::Right, m(&mut *a, 4, 3), &mut three), "must be 3 by 3");
    fails(
        InvalidValue,
        solver.ormqr(Side::Right, plain, m(&mut *a, 4, 3), &mut three, m(&mut *b, 4, 3)),
        "`c` is 4 by 3",
    );
    fails(InvalidValue, solver.ormqr(Side::Left, plain, m(&mut *a, 4, 2), &mut three, m(&mut *b, 4, 3)), "at most 2");
    fails(InvalidValue, solver.gels(m(&*a, 4, 3), m(&*b, 4, 1), m(&mut *c, 4, 1)), "`x` is 4 by 1");
    fails(
        InvalidValue,
        solver.gesvd(m(&mut *a, 4, 3), &mut three, m(&mut *b, 4, 2), m(&mut *c, 3, 3)),
        "`u` is 4 by 2",
    );
    fails(InvalidValue, solver.gesvd(m(&mut *a, 3, 4), &mut three, m(&mut *b, 3, 3), m(&mut *c, 4, 3)), "`vh` has 4");
    fails(InvalidValue, solver.gesvda(m(&mut *a, 4, 3), &mut three, m(&mut *b, 4, 2), m(&mut *c, 3, 2)), "`s` has 3");
    fails(InvalidValue, solver.syevd(job, m(&mut *a, 2, 2).lower(), &mut three), "`w` has 3");
    for (selection, words) in
        [(Selection::Indices(1..4), "places 1..4"), (Selection::Between(f64::NAN, 1.0), "no interval")]
    {
        fails(InvalidValue, solver.syevdx(job, selection, m(&mut *a, 3, 3).lower(), &mut three), words);
    }
    let (upper, lower) = (m(&mut *a, 3, 3).upper(), m(&mut *b, 3, 3).lower());
    fails(InvalidValue, solver.sygvd(Problem::Abx, job, upper, lower, &mut three), "same side");

    let [q, tau, e] = &mut [&mut *a, &mut *b, &mut *c].map(|it| it.view_mut().cast::<Complex<f32>>().unwrap());
    let (q, tau, e) = (m(q, 2, 2), &mut tau.slice_mut(..2)?, m(e, 2, 2));
    fails(InvalidValue, solver.ormqr(Side::Left, Operation::Transposed, q, tau, e), "`Plain` or `Adjoint`");
    for buffer in [a, b, c, d] {
        assert_eq!(rig.other.download(&*buffer)?, [1.0; 12]);
    }
    Ok(())
}

fn reference_calls_that_block_are_not_recorded(rig: &Rig) -> Outcome {
    let (solver, [a, w, ..]) = &mut start(rig)?;
    let (mut three, mut large) = (w.slice_mut(..3)?, rig.other.zeros::<f32>(33 * 34)?);
    let ((mut matrix, mut values), mut status) = (large.split_at_mut(33 * 33)?, rig.other.zeros(1)?);
    let graph = rig.stream.capture_calls(|| {
        fails(Unsupported, solver.getrf(m(&mut *a, 3, 3)), "`getrf_into`");
        fails(Unsupported, solver.syevd(Job::Values, m(&mut *a, 3, 3).lower(), &mut three), "`Solver::syevd`");
        let large = m(&mut matrix, 33, 33).lower();
        fails(Unsupported, solver.syevj_into(Job::Values, large, &mut values, &mut status), "`Solver::syevj_into`");
        Ok(())
    })?;
    assert_eq!(graph.nodes()?.len(), 0);
    Ok(())
}

fn reference_work_outlives_its_solver_and_its_pivots(rig: &Rig) -> Outcome {
    let (solver, _) = start(rig)?;
    let (mut a, mut b) = (rig.other.upload(&[0.0f32, 2.0, 4.0, 0.0])?, rig.other.upload(&[8.0f32, 2.0])?);
    let (mut pivots, mut status) = (solver.pivots(2, 2)?, rig.other.zeros(1)?);
    solver.getrf_into(m(&mut a, 2, 2), &mut pivots, &mut status)?;
    let second = Solver::new(&rig.other)?;
    second.getrs(Operation::Plain, m(&a, 2, 2), &pivots, m(&mut b, 2, 1))?;
    drop((solver, second, pivots, a, status));
    assert_eq!(rig.stream.download(&b)?, [1.0, 2.0]);
    Ok(())
}

fn a_solver_keeps_its_settings(rig: &Rig) -> Outcome {
    let mut solver = Solver::new(&rig.stream)?;
    for mode in [Determinism::NotRequired, Determinism::Required] {
        solver.set_determinism(mode)?;
        assert_eq!(solver.determinism()?, mode);
    }
    fails(InvalidValue, solver.set_tolerance(f64::NAN), "tolerance");
    Ok(solver.close()?)
}

/// Queues the LU of 30 by 2 rising numbers, while the simulated library has a `fault`. Gives the swaps and the status too.
fn faulty_lu(rig: &Rig, fault: &str) -> Outcome<(gpubind::Result<()>, Vec<usize>, Vec<i32>)> {
    const FAULT: &str = "GPUBIND_SIM_SOLVER_FAULT";
    let (solver, _) = start(rig)?;
    let (mut a, mut status) = (rig.other.upload(&Vec::from_iter((1..=60u8).map(f32::from)))?, rig.other.zeros(1)?);
    let mut pivots = solver.pivots(30, 2)?;
    // SAFETY: the case has the process to itself, and no other thread reads the environment.
    unsafe { std::env::set_var(FAULT, fault) };
    let outcome = solver.getrf_into(m(&mut a, 30, 2), &mut pivots, &mut status);
    // SAFETY: likewise.
    unsafe { std::env::remove_var(FAULT) };
    Ok((outcome, solver.swaps(&pivots)?, rig.other.download(&status)?))
}

fn simulated_pivots_stay_within_their_matrix(rig: &Rig) -> Outcome {
    let (outcome, swaps, status) = faulty_lu(rig, "pivots")?;
    assert_eq!((swaps, status), (vec![29, 29], vec![0]));
    Ok(outcome?)
}

fn simulated_routines_are_not_repeated_on_what_they_overwrote(rig: &Rig) -> Outcome {
    let (outcome, swaps, _) = faulty_lu(rig, "memory")?;
    fails(OutOfMemory, outcome, "cached");
    assert_eq!(swaps, [0, 1], "the pivots are those from before");
    Ok(())
}

fn simulated_workspaces_past_31_bits_are_unsupported(rig: &Rig) -> Outcome {
    fails(Unsupported, faulty_lu(rig, "length")?.0, "too large");
    Ok(())
}
