//! Triangular solves and incomplete factorisations, by their residuals, and the pivots that fail.

use gpubind::ErrorKind::Singular;
use gpubind::portable::sparse::{Csr, Factors, Matrix, Method, Sparse};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;
use gpubind_tests::scenarios::rig::refused;

use crate::each_type;
use crate::trial::{Dense, Element, NAN, Trial, Wide, by_rows, magnitudes, narrow, only, turned};

cases![
    reference_triangles_leave_small_residuals,
    reference_incomplete_factors_match_on_the_pattern,
    reference_failed_pivots_are_named,
    reference_a_row_that_fills_a_hash_table_is_factored,
    reference_numbers_that_are_not_finite_end_a_solve,
    real_few_rows_are_solved_for_many_columns,
    small_pivots_are_boosted,
    a_complex_cholesky_factor_is_that_of_its_matrix,
];

/// A matrix that its diagonal dominates but for the scales of its rows and columns, and the same with other values.
fn dominant(t: &mut Trial<'_>, order: usize, share: f64, is_hermitian: bool) -> [Dense; 2] {
    let has = Vec::from_iter((0..order * order).map(|_| t.rng.f64() < share));
    [(); 2].map(|()| {
        let down = t.scales(order);
        let across = if is_hermitian { down.clone() } else { t.scales(order) };
        let noise = Dense::new(order, order, |i, j| if has[j * order + i] { t.number() } else { Wide::ZERO });
        Dense::new(order, order, |i, j| {
            let off = if is_hermitian && j > i { noise.at(j, i).conj() } else { noise.at(i, j) };
            let on = Wide::new(2.0 * order as f64 + i as f64, if is_hermitian { 0.0 } else { noise.at(i, i).im });
            (if i == j { on } else { off }) * down[i] * across[j]
        })
    })
}

fn with_unit_diagonal(a: &Dense) -> Dense {
    Dense::new(a.rows, a.rows, |i, j| if i == j { Wide::ONE } else { a.at(i, j) })
}

fn factor<T: Element>(t: &Trial<'_>, a: &Csr<T>, how: usize, method: Method<T>) -> gpubind::Result<Factors<T>> {
    match how {
        0 => t.sparse.factor(a, method),
        _ => t.sparse.factor([a.transposed(), a.adjoint()][how - 1], method),
    }
}

/// `a` with the values of `other`, which has the same entries.
fn revalued<T: Element>(t: &Trial<'_>, a: &Csr<T>, other: &Dense) -> Outcome<Csr<T>> {
    Ok(a.with_values(t.other.upload(&narrow::<T>(&by_rows(other).2))?)?)
}

/// Solves for a vector and for a matrix, where the factors stand for `first * second`. `seed` gives the latter's shape.
fn solves<T: Element>(t: &mut Trial<'_>, factors: &Factors<T>, [first, second]: [&Dense; 2], seed: u64) -> Outcome {
    let (order, whole) = (first.rows, t.product(first, second));
    let sizes = t.product(&magnitudes(first), &magnitudes(second));
    t.rng.seed(seed);
    for width in [None, Some([0, 1, 2, 5, 33][t.rng.usize(0..5)])] {
        let (alpha, n) = (t.number(), width.unwrap_or(1));
        let (b, place) =
            (t.matrix(order, n, 1.0), if width.is_some() { Trial::place::<T> } else { Trial::place_vector::<T> });
        let (from, mut to) = (place(t, &b, false)?, place(t, &Dense::new(order, n, |_, _| NAN), true)?);
        match width {
            None => t.sparse.spsv(T::of(alpha), factors, &from.view(), &mut to.view_mut())?,
            Some(_) => {
                t.sparse.spsm(T::of(alpha), factors, from.layout.of(&from.view()), to.layout.of(&mut to.view_mut()))?
            }
        }
        let (x, expected) = (t.read(&to)?, Dense::new(order, n, |i, j| alpha * b.at(i, j)));
        t.within(&t.product(&whole, &x), &expected, &t.product(&sizes, &magnitudes(&x)), 2 * order)?;
    }
    Ok(())
}

fn reference_triangles_leave_small_residuals(rig: &Rig) -> Outcome {
    each_type!(rig, triangles)
}

fn triangles<T: Element>(t: &mut Trial<'_>) -> Outcome {
    let methods = [Method::Lower, Method::Upper, Method::UnitLower, Method::UnitUpper];
    for (order, share) in [(0, 1.0), (1, 1.0), (3, 0.0), (19, 0.2)] {
        for (which, method) in methods.into_iter().enumerate() {
            let (is_upper, is_unit, how, seed) = (which % 2 == 1, which >= 2, t.rng.usize(0..3), t.rng.u64(..));
            let mut pair = dominant(t, order, share, false);
            if is_unit {
                // Their diagonal is missing, and their scales are such that no solution overflows.
                pair =
                    pair.map(|a| {
                        Dense::new(order, order, |i, j| {
                            if i == j || a.at(i, j) == Wide::ZERO { Wide::ZERO } else { t.number() }
                        })
                    });
            }
            let a = t.csr::<T>(&pair[0])?;
            t.doing = format!("{method:?} of {order} rows, turn {how}");
            let mut factors = factor(t, &a, how, method)?;
            for (round, values) in pair.iter().enumerate() {
                if round > 0 {
                    t.doing += ", made again";
                    t.sparse.refactor(&revalued(t, &a, values)?, &mut factors)?;
                }
                let triangle = only(&turned(values, how), &|i, j| i == j || (j > i) == is_upper);
                let triangle = if is_unit { with_unit_diagonal(&triangle) } else { triangle };
                solves(t, &factors, [&triangle, &Dense::diagonal(order, |_| Wide::ONE)], seed)?;
            }
        }
    }
    Ok(())
}

fn reference_incomplete_factors_match_on_the_pattern(rig: &Rig) -> Outcome {
    each_type!(rig, incomplete)
}

fn incomplete<T: Element>(t: &mut Trial<'_>) -> Outcome {
    for (order, share) in [(0, 1.0), (1, 1.0), (6, 1.0), (23, 0.2)] {
        for method in [Method::Ilu0, Method::Ic0] {
            let (how, seed) = (if method == Method::Ic0 { 0 } else { t.rng.usize(0..3) }, t.rng.u64(..));
            let pair = dominant(t, order, share, method == Method::Ic0);
            t.doing = format!("{method:?} of {order} rows, turn {how}");
            let a = t.csr::<T>(&pair[0])?;
            let mut factors = factor(t, &a, how, method)?;
            residuals(t, (&factors, method, how), &pair[0], seed)?;
            t.doing += ", made again";
            t.sparse.refactor(&revalued(t, &a, &pair[1])?, &mut factors)?;
            residuals(t, (&factors, method, how), &pair[1], seed)?;
        }
    }
    Ok(())
}

fn residuals<T: Element>(
    t: &mut Trial<'_>,
    (factors, method, how): (&Factors<T>, Method<T>, usize),
    a: &Dense,
    seed: u64,
) -> Outcome {
    let stored = t.fetch(factors.matrix())?.0;
    assert_eq!(t.download(factors.pivots())?, Vec::from_iter((0..a.rows).map(|i| stored.at(i, i))));
    let [l, u] = match method {
        Method::Ic0 => [stored.clone(), stored.adjoint()],
        _ => [with_unit_diagonal(&only(&stored, &|i, j| j < i)), only(&stored, &|i, j| j >= i)],
    };
    let found = only(&t.product(&l, &u), &|i, j| a.at(i, j) != Wide::ZERO);
    t.within(&found, a, &t.product(&magnitudes(&l), &magnitudes(&u)), a.rows)?;
    let [first, second] = if how == 0 { [l, u] } else { [turned(&u, how), turned(&l, how)] };
    solves(t, factors, [&first, &second], seed)
}

fn reference_a_row_that_fills_a_hash_table_is_factored(rig: &Rig) -> Outcome {
    let mut t = Trial::new(rig)?;
    // The last row has 64 entries, and lacks a column that an earlier one has.
    let has = |i: usize, j: usize| i == 65 && j >= 2 || i == j + 1 && i < 65 || i == j;
    let full = &dominant(&mut t, 66, 1.0, true)[0];
    let a = only(full, &|i, j| has(i, j) || has(j, i));
    let factors = t.sparse.factor(&t.csr::<f64>(&a)?, Method::Ic0)?;
    residuals(&mut t, (&factors, Method::Ic0, 0), &a, 1)
}

fn reference_failed_pivots_are_named(rig: &Rig) -> Outcome {
    each_type!(rig, failures)
}

fn failures<T: Element>(t: &mut Trial<'_>) -> Outcome {
    // Elimination takes exactly 1 from each element of the diagonal but the first, as long as the pivots are 4.
    let values = |third: f64, scale: f64| {
        narrow::<T>(&[4.0, 2.0, 2.0, 5.0, 2.0, 2.0, third, 2.0, 2.0, 5.0].map(|it| Wide::from(it * scale)))
    };
    let sound = t.sparse.csr(4, 4, &[0, 2, 5, 8, 10], &[0, 1, 0, 1, 2, 1, 2, 3, 2, 3], &values(5.0, 1.0))?;
    let (b, mut x) = (t.other.upload(&narrow::<T>(&[6.0, 9.0, 9.0, 7.0].map(Wide::from)))?, t.other.zeros::<T>(4)?);
    for (method, third, words) in [
        (Method::Lower, 0.0, "pivot 2 is 0"),
        (Method::Upper, f64::INFINITY, "pivot 2 is infinite"),
        (Method::Ilu0, 1.0, "pivot 2 is 0"),
        (Method::Ilu0, f64::NAN, "pivot 2 is infinite or not a number"),
        (Method::Ic0, 1.0, "pivot 2 is not a positive"),
        (Method::Ic0, -3.0, "pivot 2 is not a positive"),
        (Method::Ic0, 0.999, "pivot 2 is not a positive"),
        (Method::Ic0, f64::NAN, "pivot 2 is not a positive"),
    ] {
        t.doing = format!("{method:?} with {third}");
        let bad = sound.with_values(t.other.upload(&values(third, 4f64.powi(t.rng.i32(-30..30))))?)?;
        assert_eq!(refused(t.sparse.factor(&bad, method), Singular, &[words]).location().file(), file!());

        // The form that does not block is safe to solve with, and a failure leaves nothing behind.
        let mut factors = t.sparse.queue_factor(&bad, method)?;
        t.sparse.spsv(T::of(Wide::ONE), &factors, &b, &mut x)?;
        assert_eq!(refused(t.sparse.check(&factors), Singular, &[words]).pivot(), Some(2));
        t.sparse.refactor(&sound, &mut factors)?;
        t.sparse.spsv(T::of(Wide::ONE), &factors, &b, &mut x)?;
        let found = t.download(x.view())?;
        assert!(
            matches!(method, Method::Lower | Method::Upper) || found.iter().all(|it| (it - 1.0).norm() < 1e-5),
            "{found:?}"
        );
        t.sparse.queue_refactor(&bad, &mut factors)?;
        refused(t.sparse.check(&factors), Singular, &[words]);
    }
    let lacking = t.sparse.csr(3, 3, &[0, 1, 2, 3], &[0, 0, 2], &values(1.0, 1.0)[..3])?;
    for method in [Method::Lower, Method::Ilu0, Method::Ic0] {
        refused(t.sparse.queue_factor(&lacking, method), Singular, &["pivot 1 is 0", "no entry"]);
    }
    Ok(())
}

/// A library that marked unsolved elements with a NaN would wait for them for good.
fn reference_numbers_that_are_not_finite_end_a_solve(rig: &Rig) -> Outcome {
    let sparse = Sparse::new(&rig.stream)?;
    let a = sparse.csr(3, 3, &[0, 1, 3, 5], &[0, 0, 1, 1, 2], &[1.0f32; 5])?;
    let (factors, mut x) = (sparse.factor(&a, Method::Lower)?, rig.other.zeros::<f32>(6)?);
    for odd in [u32::MAX, u32::MAX >> 1, 0x7fc0_0000, 0x7f80_0000].map(f32::from_bits) {
        let b = rig.other.upload(&[1.0, odd, 1.0, 1.0, odd, 1.0])?;
        sparse.spsm(1.0, &factors, Matrix::column_major(&b, 3, 2), Matrix::column_major(&mut x, 3, 2))?;
        sparse.spsv(1.0, &factors, &b.slice(..3)?, &mut x.slice_mut(..3)?)?;
        let finite = Vec::from_iter(rig.other.download(&x)?.into_iter().map(f32::is_finite));
        assert_eq!(finite, [true, false, false].repeat(2));
    }
    Ok(())
}

/// cuSPARSE goes wrong with one row, and so might with a few.
fn real_few_rows_are_solved_for_many_columns(rig: &Rig) -> Outcome {
    let mut t = Trial::new(rig)?;
    for (order, n) in [1, 2, 3, 4, 7, 33].into_iter().flat_map(|order| [97, 257, 300, 1025, 4100].map(|n| (order, n))) {
        t.doing = format!("{order} rows and {n} columns");
        let (a, b) = (only(&dominant(&mut t, order, 0.5, false)[0], &|i, j| j <= i), t.matrix(order, n, 1.0));
        let (from, mut to) = (t.place::<f64>(&b, false)?, t.place::<f64>(&b, true)?);
        let factors = t.sparse.factor(&t.csr(&a)?, Method::Lower)?;
        t.sparse.spsm(1.0, &factors, from.layout.of(&from.view()), to.layout.of(&mut to.view_mut()))?;
        t.expect(&b, Wide::ONE, [&a, &t.read(&to)?], Wide::ZERO, &b)?;
    }
    Ok(())
}

/// Three rows are the fewest in which it matters which of two is conjugated.
fn a_complex_cholesky_factor_is_that_of_its_matrix(rig: &Rig) -> Outcome {
    let (sparse, [one, i]) = (Sparse::new(&rig.stream)?, [Wide::ONE, Wide::I]);
    let a = sparse.csr(3, 3, &[0, 1, 3, 6], &[0, 0, 1, 0, 1, 2], &[one, i, 2.0 * one, one, 2.0 * one, 10.0 * one])?;
    let factors = sparse.factor(&a, Method::Ic0)?;
    let found = rig.other.download(&factors.matrix().values())?;
    let expected = [one, i, one, one, 2.0 + i, 2.0 * one];
    assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).norm() < 1e-14), "{found:?}");
    Ok(())
}

fn small_pivots_are_boosted(rig: &Rig) -> Outcome {
    let sparse = Sparse::new(&rig.stream)?;
    // Its first and its last pivot are small.
    let a = sparse.csr(3, 3, &[0, 2, 4, 5], &[0, 1, 0, 1, 2], &[0.0f32, 2.0, 4.0, 3.0, 0.001])?;
    let mut factors = sparse.factor(&a, Method::BoostedIlu0 { tolerance: 0.01, pivot: 8.0 })?;
    sparse.refactor(&a, &mut factors)?;
    assert_eq!(rig.other.download(&factors.matrix().values())?, [8.0, 2.0, 0.5, 2.0, 8.0]);
    Ok(())
}
