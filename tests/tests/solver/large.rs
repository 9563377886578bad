//! Sizes at which the real libraries change their ways, or pass 32 bits.

use gpubind::ErrorKind::{InvalidValue, NoConvergence, Singular, Unsupported};
use gpubind::portable::Buffer;
use gpubind::portable::blas::{Blas, Strided};
use gpubind::portable::solver::{Job, Matrix, Operation, Side, Solver};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;
use gpubind_tests::scenarios::rig::refused;

cases![
    large_systems_pass_31_bits,
    large_fits_have_more_rows_than_ormqr_takes,
    large_batches_are_cut,
    large_matrices_keep_their_gaps,
    large_matrices_with_infinities_end,
    large_eliminations_that_overflow_end,
    large_matrices_with_subnormal_pivots_end,
];

/// Ones, with `diagonal` on the diagonal.
fn matrix(rig: &Rig, [rows, columns]: [usize; 2], diagonal: f32) -> Outcome<Buffer<f32>> {
    let (mut a, mut values) = (rig.stream.zeros(rows * columns)?, rig.stream.zeros(columns)?);
    rig.stream.fill(&mut a, 1.0)?;
    rig.stream.fill(&mut values, diagonal)?;
    Blas::new(&rig.stream)?.copy(&values, Strided::new(&mut a, rows + 1))?;
    Ok(a)
}

#[track_caller]
fn assert_all(found: &[f32], expected: f32) {
    assert!(found.iter().all(|it| (it / expected - 1.0).abs() < 1e-2), "{:?} is not {expected}", found.last());
}

fn large_systems_pass_31_bits(rig: &Rig) -> Outcome {
    const N: usize = 46_400;
    let (_turn, solver) = (rig.large()?, Solver::new(&rig.stream)?);
    for is_lu in [true, false] {
        let (mut a, mut b) = (matrix(rig, [N; 2], 1.0 + N as f32)?, rig.other.upload(&vec![2.0 * N as f32; N])?);
        let square = Matrix::column_major(&mut a, N, N).lower();
        refused(solver.syevd(Job::Values, square, &mut b), Unsupported, &["too large"]);
        let (square, right) = (Matrix::column_major(&mut a, N, N), Matrix::column_major(&mut b, N, 1));
        if rig.stream.device().as_cuda().is_none() {
            refused(solver.getrf(square), Unsupported, &["too large"]);
            return Ok(());
        } else if is_lu {
            let pivots = solver.getrf(square)?;
            solver.getrs(Operation::Plain, Matrix::column_major(&a, N, N), &pivots, right)?;
        } else {
            solver.potrf(square.lower())?;
            solver.potrs(Matrix::column_major(&a, N, N).lower(), right)?;
        }
        assert_all(&rig.other.download(&b)?, 1.0);
    }
    Ok(())
}

fn large_fits_have_more_rows_than_ormqr_takes(rig: &Rig) -> Outcome {
    let (_turn, solver) = (rig.large()?, Solver::new(&rig.stream)?);
    // With cuSOLVER the matrix passes 2^31 elements too.
    let (rows, columns) = (1 << 24, if rig.stream.device().as_cuda().is_some() { 130 } else { 8 });
    // Each unknown is in two equations, 3 x = 1 at the top and 4 x = 1 at the bottom.
    let (mut a, mut x) = (rig.stream.zeros::<f32>(rows * columns)?, rig.other.zeros(columns)?);
    for (start, value) in [(0, 3.0), (rows - columns, 4.0)] {
        let diagonal = &mut a.slice_mut(start..)?;
        Blas::new(&rig.stream)?.copy(&rig.other.upload(&vec![value; columns])?, Strided::new(diagonal, rows + 1))?;
    }
    let (a, b) = (Matrix::column_major(&a, rows, columns), rig.other.upload(&vec![1.0; rows])?);
    solver.gels(a, Matrix::column_major(&b, rows, 1), Matrix::column_major(&mut x, columns, 1))?;
    assert_all(&rig.other.download(&x)?, 7.0 / 25.0);
    Ok(())
}

fn large_batches_are_cut(rig: &Rig) -> Outcome {
    const COUNT: usize = 200_000;
    let (solver, start) = (Solver::new(&rig.stream)?, [5.0f32, 3.0, 3.0, 5.0].repeat(COUNT));
    let (mut a, mut values) = (rig.other.upload(&start)?, rig.other.zeros(2 * COUNT)?);
    solver.syevj(Job::Vectors, Matrix::row_major(&mut a, 2, 2).batched(COUNT, 4).lower(), &mut values)?;
    assert_all(&Vec::from_iter(rig.other.download(&values)?.chunks(2).map(|it| it[1] / it[0])), 4.0);
    let mut a = rig.other.upload(&start)?;
    solver.gesvdj_values(Matrix::column_major(&mut a, 2, 2).batched(COUNT, 4), &mut values)?;
    assert_all(&Vec::from_iter(rig.other.download(&values)?.chunks(2).map(|it| it[0] / it[1])), 4.0);
    let mut a = rig.other.upload(&[&start[4..], &[5.0, 3.0, 3.0, 1.0]].concat())?;
    let result = solver.potrf_batched(Matrix::column_major(&mut a, 2, 2).batched(COUNT, 4).upper());
    refused(result, Singular, &["pivot 1", "matrix 199999"]);
    Ok(())
}

/// These routines are given the gaps, and take other ways at this size.
fn large_matrices_keep_their_gaps(rig: &Rig) -> Outcome {
    const N: usize = 2100;
    fn gapped<D>(data: D) -> Matrix<D> {
        Matrix::column_major(data, N, N).with_leading_dimension(N + 4)
    }
    let element = |i, j| if i >= N { -7.0 } else { 1.0 + f32::from(u8::from(i == j)) * N as f32 };
    let start = rig.other.upload(&Vec::from_iter((0..N * (N + 4)).map(|at| element(at % (N + 4), at / (N + 4)))))?;
    let (solver, mut tau) = (Solver::new(&rig.stream)?, rig.other.zeros(N)?);
    let (a, b) = &mut (rig.other.zeros(start.len())?, rig.other.zeros(start.len())?);
    for routine in 0..4 {
        rig.stream.copy(&start, &mut *a).and(rig.stream.copy(&start, &mut *b))?;
        if routine == 0 {
            let pivots = solver.getrf(gapped(&mut *a))?;
            solver.getrs(Operation::Plain, gapped(&*a), &pivots, gapped(&mut *b))?;
        } else if routine == 1 {
            solver.potrf(gapped(&mut *a).upper())?;
            solver.potrs(gapped(&*a).upper(), gapped(&mut *b))?;
        } else if routine == 2 {
            solver.potrf_batched(gapped(&mut *a).lower())?;
            solver.potrs_batched(gapped(&mut *a).lower(), Matrix::column_major(&mut *b, N, 1))?;
        } else {
            solver.geqrf(gapped(&mut *a), &mut tau)?;
            solver.ormqr(Side::Left, Operation::Adjoint, gapped(&mut *a), &mut tau, gapped(&mut *b))?;
            solver.orgqr(gapped(&mut *a), &mut tau)?;
        }
        let [a, b] = [rig.other.download(&*a)?, rig.other.download(&*b)?];
        assert!(a.chunks(N + 4).chain(b.chunks(N + 4)).all(|column| column[N..] == [-7.0; 4]), "routine {routine}");
        assert!(b[1].abs() < 1e-2 && b[0] != element(0, 0), "routine {routine} gave {:?}", &b[..2]);
    }
    Ok(())
}

/// cuSOLVER's own LU would not end on the first two.
fn large_matrices_with_infinities_end(rig: &Rig) -> Outcome {
    const N: usize = 2100;
    let (solver, mut rng) = (Solver::new(&rig.stream)?, fastrand::Rng::with_seed(1));
    let noise = Vec::from_iter((0..N * N).map(|_| rng.f32() * 2.0 - 1.0));
    let mut huge = rig.other.upload(&Vec::from_iter(noise.iter().map(|it| it * 2e38)))?;
    refused(solver.getrf(Matrix::column_major(&mut huge, N, N)), Singular, &["not finite"]);
    let infinite =
        rig.other.upload(&Vec::from_iter(noise.iter().map(|&it| if it > 0.9 { f32::INFINITY } else { it })))?;
    let (mut a, mut values, tall) = (huge, rig.other.zeros::<f32>(N)?, N * N / 16);
    for routine in 0..6 {
        rig.stream.copy(&infinite, &mut a)?;
        let square = Matrix::column_major(&mut a, N, N);
        let outcome = match routine {
            0 => solver.getrf(square).map(drop),
            1 => solver.potrf(square.lower()),
            2 => solver.syevd(Job::Vectors, square.lower(), &mut values),
            3 => solver.geqrf(square, &mut values),
            4 => solver.geqrf(Matrix::column_major(&mut a, tall, 16), &mut values.slice_mut(..16)?),
            _ => solver.gesvd_values(Matrix::column_major(&mut a, tall, 16), &mut values.slice_mut(..16)?),
        };
        match outcome {
            Ok(()) => assert!(rig.other.download(&a)?.iter().any(|it| it.is_nan()), "routine {routine}"),
            Err(error) => assert!([InvalidValue, NoConvergence, Singular].contains(&error.kind()), "{error}"),
        }
    }
    Ok(())
}

/// cuSOLVER's own LU would not end on Wilkinson's matrix, whose last columns double in each step.
fn large_eliminations_that_overflow_end(rig: &Rig) -> Outcome {
    const N: usize = 2500;
    let solver = Solver::new(&rig.stream)?;
    let element = |i, j| if i == j || j >= N / 2 { 1.0 } else { -f32::from(u8::from(i > j)) };
    let narrow = Vec::from_iter((0..N * N).map(|at| element(at % N, at / N)));
    let wide = Vec::from_iter(narrow.iter().copied().map(f64::from));
    let outcomes = [
        solver.getrf(Matrix::column_major(&mut rig.other.upload(&narrow)?, N, N)),
        solver.getrf(Matrix::column_major(&mut rig.other.upload(&wide)?, N, N)),
    ];
    for outcome in outcomes {
        refused(outcome, Singular, &["not finite"]);
    }
    Ok(())
}

/// Nor would it end where the reciprocal of a pivot overflows.
fn large_matrices_with_subnormal_pivots_end(rig: &Rig) -> Outcome {
    const N: usize = 2500;
    let solver = Solver::new(&rig.stream)?;
    let mut a = rig.other.upload(&Vec::from_iter((0..N * N).map(|at| (at as f32).sin() * 1e-41)))?;
    let outcome = solver.getrf(Matrix::column_major(&mut a, N, N));
    assert!(outcome.err().is_none_or(|it| it.kind() == Singular));
    assert!(rig.other.download(&a)?.iter().all(|it| it.is_finite()));
    // The third pivot is `-l u`. With one of these it is subnormal once its column is scaled.
    for l in [-60, -68, -76, -84].map(|it| 2f32.powi(it)) {
        let (top, u) = (2f32.powi(60), 2f32.powi(-40));
        let element = |i, j| match (i, j) {
            (0, 2) => top,
            (1, 2) => u,
            (2, 1) => l,
            _ => f32::from(u8::from(i == j && i != 2)),
        };
        let mut a = rig.other.upload(&Vec::from_iter((0..N * N).map(|at| element(at % N, at / N))))?;
        solver.getrf(Matrix::column_major(&mut a, N, N))?;
        let factors = rig.other.download(&a)?;
        assert!(factors.iter().all(|it| it.is_finite()) && factors[2 * N + 2] == -l * u, "with {l}");
    }
    Ok(())
}
