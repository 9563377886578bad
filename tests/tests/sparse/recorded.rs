//! The routines inside `Stream::capture`. The simulated library computes on the host, so only real ones can be recorded.

use gpubind::portable::Buffer;
use gpubind::portable::sparse::{Csr, Matrix, Method, Sparse};
use gpubind::{cusparse, hipsparse};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;
use num_complex::Complex64;

cases![
    real_products_are_recorded_from_their_first_call,
    real_matrices_made_in_a_capture_have_their_indices_at_once,
    real_a_conjugated_column_is_recorded,
    real_a_complex_cholesky_factor_is_recorded,
    real_a_long_row_is_recorded,
    real_vectors_are_recorded,
    real_replays_make_factors_again_and_leave_their_pivots,
    real_solves_follow_factors_that_change_outside_their_graph,
    raw_calls_get_the_handle,
];

const START: [f64; 6] = [1.0, -2.0, 3.0, 0.5, 4.0, -1.0];

/// A positive definite matrix of three rows, times `scale`.
fn matrix(sparse: &Sparse, scale: f64) -> gpubind::Result<Csr<f64>> {
    sparse.csr(3, 3, &[0, 2, 5, 7], &[0, 1, 0, 1, 2, 1, 2], &[4.0, 2.0, 2.0, 5.0, 2.0, 2.0, 5.0].map(|it| it * scale))
}

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64]) {
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-12 * b.abs().max(1.0)),
        "{found:?} is not {expected:?}"
    );
}

/// Replays `step` twice, and then runs it twice, from the same data. So the library's first call is a recorded one.
fn compare(rig: &Rig, step: &dyn Fn(&mut Buffer<f64>) -> gpubind::Result<()>) -> Outcome {
    let (mut eager, mut recorded) = (rig.other.upload(&START)?, rig.other.upload(&START)?);
    let exec = rig.stream.capture(|| step(&mut recorded))?.instantiate()?;
    assert_eq!(rig.other.download(&recorded)?, START);
    (0..2).try_for_each(|_| rig.other.replay(&exec))?;
    (0..2).try_for_each(|_| step(&mut eager))?;
    let found = rig.stream.download(&recorded)?;
    assert_ne!(found, START);
    assert_near(&found, &rig.stream.download(&eager)?);
    Ok(())
}

fn real_products_are_recorded_from_their_first_call(rig: &Rig) -> Outcome {
    let sparse = Sparse::new(&rig.stream)?;
    let (a, empty) = (matrix(&sparse, 0.25)?, sparse.csr::<f64, i32>(3, 3, &[0; 4], &[], &[])?);
    let (csc, coo) = (sparse.to_csc(&a)?, sparse.to_coo(&a)?);
    compare(rig, &|data| {
        let (mut other, mut sampled) = (rig.stream.zeros::<f64>(6)?, a.with_values(rig.stream.zeros::<f64>(7)?)?);
        sparse.sddmm(0.125, Matrix::row_major(&*data, 3, 2), Matrix::row_major(&*data, 2, 3), 0.0, &mut sampled)?;
        sparse.spmm(1.0, &sampled, Matrix::column_major(&*data, 3, 2), 0.0, Matrix::row_major(&mut other, 3, 2))?;
        sparse.spmv(1.0, &a, &other.slice(..3)?, 0.5, &mut data.slice_mut(..3)?)?;
        sparse.spmv(1.0, &csc, &other.slice(3..)?, 0.5, &mut data.slice_mut(3..)?)?;
        sparse.spmv(1.0, coo.transposed(), &other.slice(1..4)?, 1.0, &mut data.slice_mut(2..5)?)?;
        sparse.spmv(1.0, &empty, &other.slice(..3)?, 0.5, &mut data.slice_mut(..3)?)
    })
}

fn real_matrices_made_in_a_capture_have_their_indices_at_once(rig: &Rig) -> Outcome {
    let sparse = Sparse::new(&rig.stream)?;
    let make = |values: &Buffer<f64>| {
        let mut a = sparse.csr(2, 3, &[0, 1, 3], &[2, 0, 1], &[0.0; 3])?;
        rig.stream.copy(&values.slice(..3)?, &mut a.values_mut())?;
        sparse.to_coo(&sparse.to_csc(&a)?)
    };
    compare(rig, &|data| sparse.to_dense(&make(data)?, Matrix::row_major(data, 2, 3)))?;

    let (start, mut escaped) = (rig.other.upload(&START)?, None);
    let graph = rig.stream.capture(|| make(&start).map(|it| escaped = Some(it)))?;
    let a = escaped.ok_or("the closure has run")?;
    assert_eq!(
        [rig.other.download(&a.row_indices())?, rig.other.download(&a.column_indices())?],
        [[0, 1, 1], [2, 0, 1]]
    );
    rig.other.replay(&graph.instantiate()?)?;
    assert_eq!(rig.other.download(&a.values())?, START[..3]);
    Ok(())
}

fn real_a_conjugated_column_is_recorded(rig: &Rig) -> Outcome {
    let sparse = Sparse::new(&rig.stream)?;
    let a = sparse.csr(1, 2, &[0, 2], &[0, 1], &[Complex64::I, Complex64::ONE])?;
    compare(rig, &|data| {
        let (front, last) = data.split_at_mut(4)?;
        let (b, mut c) = (front.cast::<Complex64>()?, last.cast()?);
        sparse.spmm(
            Complex64::ONE,
            &a,
            Matrix::row_major(&b, 1, 2).adjoint(),
            Complex64::ONE,
            Matrix::row_major(&mut c, 1, 1),
        )
    })
}

fn real_a_complex_cholesky_factor_is_recorded(rig: &Rig) -> Outcome {
    let (sparse, one) = (Sparse::new(&rig.stream)?, Complex64::ONE);
    let mut a = sparse.csr(2, 2, &[0, 1, 3], &[0, 0, 1], &[one, one, 2.0 * one])?;
    let mut factors = sparse.factor(&a, Method::Ic0)?;
    let exec = rig.stream.capture(|| sparse.queue_refactor(&a, &mut factors))?.instantiate()?;
    rig.other.copy(&rig.other.upload(&[4.0 * one, 2.0 * Complex64::I, 10.0 * one])?, &mut a.values_mut())?;
    rig.other.replay(&exec)?;
    assert_near(&rig.other.download(&factors.matrix().values().cast()?)?, &[2.0, 0.0, 0.0, 1.0, 3.0, 0.0]);
    Ok(sparse.check(&factors)?)
}

fn real_a_long_row_is_recorded(rig: &Rig) -> Outcome {
    let (sparse, ones) = (Sparse::new(&rig.stream)?, [1.0; 4000]);
    let (a, x) = (sparse.csr(1, 4000, &[0, 4000], &Vec::from_iter(0..4000), &ones)?, rig.other.upload(&ones)?);
    compare(rig, &|data| {
        sparse.spmv(1.0, &a, &x, 0.0, &mut data.slice_mut(..1)?)?;
        sparse.spmv(1.0, &a, &x, 0.25, &mut data.slice_mut(2..3)?)
    })
}

fn real_vectors_are_recorded(rig: &Rig) -> Outcome {
    let sparse = Sparse::new(&rig.stream)?;
    compare(rig, &|data| {
        let (mut x, (mut front, mut last)) = (sparse.vector(5, &[1, 3], &[0.0; 2])?, data.split_at_mut(5)?);
        sparse.gather(&front, &mut x)?;
        sparse.axpby(0.5, &x, 2.0, &mut front)?;
        sparse.dot_into(&x, &front, &mut last)?;
        sparse.scatter(&x, &mut front)
    })
}

/// The solution of `matrix(scale) * x = [6, 9, 7]` is `1 / scale` throughout, and these factors are complete.
const METHODS: [Method<f64>; 2] = [Method::Ilu0, Method::Ic0];
const SIDES: [f64; 6] = [6.0, 9.0, 7.0, 6.0, 9.0, 7.0];

fn real_replays_make_factors_again_and_leave_their_pivots(rig: &Rig) -> Outcome {
    let (sparse, b, mut x) = (Sparse::new(&rig.stream)?, rig.other.upload(&SIDES)?, rig.other.zeros::<f64>(9)?);
    for method in METHODS {
        let mut a = matrix(&sparse, 1.0)?;
        let mut factors = sparse.factor(&a, method)?;
        let graph = rig.stream.capture(|| {
            sparse.queue_refactor(&a, &mut factors)?;
            sparse.spsv(1.0, &factors, &b.slice(..3)?, &mut x.slice_mut(6..)?)
        })?;
        let exec = graph.instantiate()?;
        for scale in [2.0, 0.0, 4.0] {
            rig.other.copy(&matrix(&sparse, scale)?.values(), &mut a.values_mut())?;
            rig.other.replay(&exec)?;
            // Its analysis is not in the graph.
            sparse.spsm(1.0, &factors, Matrix::column_major(&b, 3, 2), Matrix::column_major(&mut x, 3, 2))?;
            assert_eq!(sparse.check(&factors).err().map(|it| it.pivot()), (scale == 0.0).then_some(Some(0)));
            if scale > 0.0 {
                assert_near(&rig.other.download(&x)?, &[1.0 / scale; 9]);
            }
        }
    }
    Ok(())
}

fn real_solves_follow_factors_that_change_outside_their_graph(rig: &Rig) -> Outcome {
    let (b, mut x) = (rig.other.upload(&SIDES)?, rig.other.zeros::<f64>(9)?);
    for method in METHODS {
        let sparse = Sparse::new(&rig.stream)?;
        let mut a = matrix(&sparse, 1.0)?;
        let mut factors = sparse.factor(&a, method)?;
        let graph = rig.stream.capture(|| {
            sparse.spsm(1.0, &factors, Matrix::column_major(&b, 3, 2), Matrix::row_major(&mut x, 3, 2))?;
            sparse.spsv(1.0, &factors, &b.slice(..3)?, &mut x.slice_mut(6..)?)
        })?;
        rig.other.copy(&matrix(&sparse, 8.0)?.values(), &mut a.values_mut())?;
        sparse.refactor(&a, &mut factors)?;
        // The graph keeps all that it needs.
        drop((a, factors, sparse));
        rig.other.fill(&mut x, 0.0)?;
        rig.other.replay(&graph.instantiate()?)?;
        assert_near(&rig.other.download(&x)?, &[0.125; 9]);
    }
    Ok(())
}

fn raw_calls_get_the_handle(rig: &Rig) -> Outcome {
    let (sparse, offsets, mut rows) =
        (Sparse::new(&rig.stream)?, rig.other.upload(&[0, 1, 3])?, rig.other.zeros::<i32>(3)?);
    let [from, to] = [&offsets, &rows].map(|it| it.device_ptr().unwrap_or_default() as *mut i32);
    let is_cuda = rig.stream.device().as_cuda().is_some();
    // SAFETY: the call reads the offsets of two rows and writes their three entries, which are lent.
    unsafe {
        sparse.enqueue_raw((&offsets, &mut rows), |raw, _| match is_cuda {
            true => cusparse::sys::cusparseXcsr2coo(raw as _, from, 3, 2, to, cusparse::sys::cusparseIndexBase_t(0)),
            false => {
                hipsparse::sys::hipsparseXcsr2coo(raw as _, from, 3, 2, to, hipsparse::sys::hipsparseIndexBase_t(0))
            }
        })??;
    }
    assert_eq!(rig.other.download(&rows)?, [0, 1, 1]);
    Ok(())
}
