//! Products and sums, against Netlib's dense ones.

use gpubind::portable::sparse::{Format, Matrix, Method, Sparse, SparseMatrix};
use gpubind_tests::cases;
use gpubind_tests::families::Rig;
use gpubind_tests::needs::Outcome;

use crate::each_type;
use crate::trial::{Dense, Element, NAN, SHAPES, Trial, Wide, by_rows, magnitudes, narrow, only, turned};

cases![
    reference_products_with_dense_operands,
    reference_products_of_sparse_matrices,
    reference_sums_and_sampled_products,
    reference_a_product_of_many_terms_is_made_in_parts,
    a_long_row_is_not_lost_in_what_the_result_held,
    more_columns_than_a_grid_has_blocks,
    threads_share_a_matrix_that_is_dropped_with_its_work_queued,
    large_products_of_more_terms_than_fit_at_once,
    large_matrices_of_as_many_entries_as_are_allowed,
];

fn reference_products_with_dense_operands(rig: &Rig) -> Outcome {
    each_type!(rig, products)
}

fn products<T: Element>(t: &mut Trial<'_>) -> Outcome {
    for (rows, columns, share) in SHAPES {
        let a = t.matrix(rows, columns, share);
        let csr = t.csr::<T>(&a)?;
        let (csc, coo) = (t.csr::<T>(&a.transposed())?.into_transposed(), t.sparse.to_coo(&csr)?);
        let formats: [(_, &dyn Factor<T>); 3] = [("CSR", &csr), ("CSC", &csc), ("COO", &coo)];
        for ((name, matrix), how) in formats.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
            let seen = turned(&a, how);
            // The second product with a vector has the plan of the first.
            for width in [None, None, Some([0, 1, 2, 5, 33][t.rng.usize(0..5)])] {
                let (n, [alpha, beta], conjugated) = (width.unwrap_or(1), t.scalars(), width.is_some() && t.rng.bool());
                t.doing =
                    format!("{name} of {rows} by {columns}, turn {how}, {width:?} columns, {conjugated}, beta {beta}");
                let (b, [start, old]) = (t.matrix(seen.columns, n, 1.0), t.start(seen.rows, n, beta));
                let place = if width.is_some() { Trial::place::<T> } else { Trial::place_vector::<T> };
                let (from, mut to) =
                    (place(t, &turned(&b, 2 * usize::from(conjugated)), false)?, place(t, &start, true)?);
                let (scalars, x, layout) = ([alpha, beta].map(T::of), from.view(), to.layout);
                let factor = if conjugated { from.layout.of(&x).adjoint() } else { from.layout.of(&x) };
                match width {
                    None => matrix.spmv(&t.sparse, how, scalars, &x, &mut to.view_mut())?,
                    Some(_) => matrix.spmm(&t.sparse, how, scalars, factor, layout.of(&mut to.view_mut()))?,
                }
                t.expect(&t.read(&to)?, alpha, [&seen, &b], beta, &old)?;
            }
        }
    }
    Ok(())
}

type In<'a, 'b, T> = &'a gpubind::portable::View<'b, T>;
type Out<'a, 'b, T> = &'a mut gpubind::portable::ViewMut<'b, T>;

/// A matrix of any format, which is `turned`.
trait Factor<T> {
    fn spmv(&self, sparse: &Sparse, how: usize, scalars: [T; 2], x: In<T>, y: Out<T>) -> gpubind::Result<()>;
    fn spmm(
        &self,
        sparse: &Sparse,
        how: usize,
        scalars: [T; 2],
        b: Matrix<In<T>>,
        c: Matrix<Out<T>>,
    ) -> gpubind::Result<()>;
}

impl<T: Element, F: Format> Factor<T> for SparseMatrix<T, F> {
    fn spmv(&self, sparse: &Sparse, how: usize, [alpha, beta]: [T; 2], x: In<T>, y: Out<T>) -> gpubind::Result<()> {
        match how {
            0 => sparse.spmv(alpha, self, x, beta, y),
            _ => sparse.spmv(alpha, [self.transposed(), self.adjoint()][how - 1], x, beta, y),
        }
    }

    fn spmm(
        &self,
        sparse: &Sparse,
        how: usize,
        [alpha, beta]: [T; 2],
        b: Matrix<In<T>>,
        c: Matrix<Out<T>>,
    ) -> gpubind::Result<()> {
        match how {
            0 => sparse.spmm(alpha, self, b, beta, c),
            _ => sparse.spmm(alpha, [self.transposed(), self.adjoint()][how - 1], b, beta, c),
        }
    }
}

/// The columns of a further factor, and the share of its places with an entry.
const OTHERS: [(usize, f64); 3] = [(0, 0.0), (6, 0.0), (7, 0.3)];

fn count(a: &Dense) -> usize {
    by_rows(a).2.len()
}

fn reference_products_of_sparse_matrices(rig: &Rig) -> Outcome {
    each_type!(rig, sparse_products)
}

fn sparse_products<T: Element>(t: &mut Trial<'_>) -> Outcome {
    for (rows, columns, share) in SHAPES {
        for (depth, other) in OTHERS {
            let (a, alpha) = (t.matrix(rows, columns, share), t.number());
            t.doing = format!("spgemm of {rows} by {columns} by {depth}, with {share} and {other}");
            let b = t.matrix(columns, depth, other);
            let (product, entries) = t.fetch(&t.sparse.spgemm(T::of(alpha), &t.csr::<T>(&a)?, &t.csr(&b)?)?)?;
            let reached = t.product(&magnitudes(&a), &magnitudes(&b));
            t.expect(&product, alpha, [&a, &b], Wide::ZERO, &reached)?;
            assert_eq!(entries, count(&reached), "{}", t.doing);
        }
    }
    Ok(())
}

fn reference_sums_and_sampled_products(rig: &Rig) -> Outcome {
    each_type!(rig, sums_and_samples)
}

fn sums_and_samples<T: Element>(t: &mut Trial<'_>) -> Outcome {
    for (rows, columns, share) in SHAPES {
        for (depth, other) in OTHERS {
            let (a, [alpha, beta]) = (t.matrix(rows, columns, share), t.scalars());
            let (left, unit) = (t.csr::<T>(&a)?, Dense::diagonal(columns, |_| Wide::ONE));

            t.doing = format!("geam of {rows} by {columns}, with {share} and {other}");
            let b = t.matrix(rows, columns, other);
            let (sum, entries) = t.fetch(&t.sparse.geam(T::of(alpha), &left, T::of(beta), &t.csr(&b)?)?)?;
            t.expect(&sum, alpha, [&a, &unit], beta, &b)?;
            assert_eq!(entries, count(&a) + count(&only(&b, &|i, j| a.at(i, j) == Wide::ZERO)), "{}", t.doing);

            t.doing = format!("sddmm of {rows} by {depth} by {columns}, beta {beta}");
            let (x, y) = (t.matrix(rows, depth, 1.0), t.matrix(depth, columns, 1.0));
            let (p, q, start) = (t.place::<T>(&x, false)?, t.place::<T>(&y, false)?, by_rows(&a).2);
            let start = if beta == Wide::ZERO { vec![NAN; start.len()] } else { start };
            let mut c = left.with_values(t.other.upload(&narrow::<T>(&start))?)?;
            t.sparse.sddmm(T::of(alpha), p.layout.of(&p.view()), q.layout.of(&q.view()), T::of(beta), &mut c)?;
            // Where it has no entry, what would be expected is filled in.
            let (found, all) = (t.fetch(&c)?.0, t.product(&x, &y));
            let filled = |i, j| if a.at(i, j) == Wide::ZERO { alpha * all.at(i, j) } else { found.at(i, j) };
            t.expect(&Dense::new(rows, columns, filled), alpha, [&x, &y], beta, &a)?;
        }
    }
    Ok(())
}

fn reference_a_product_of_many_terms_is_made_in_parts(rig: &Rig) -> Outcome {
    let mut t = Trial::new(rig)?;
    // A part has 32 terms: some rows take more than that, and some none.
    let (full, b) = (t.matrix(16, 9, 1.0), t.matrix(9, 8, 0.7));
    let a = only(&full, &|i, j| j < i % 8 * (i % 3));
    let (left, right) = (t.csr::<f64>(&a)?, t.csr(&b)?);
    rig.with_most(128, || {
        let (product, entries) = t.fetch(&t.sparse.spgemm(2.0, &left, &right)?)?;
        let reached = t.product(&magnitudes(&a), &magnitudes(&b));
        assert_eq!(entries, count(&reached));
        t.expect(&product, Wide::from(2.0), [&a, &b], Wide::ZERO, &reached)
    })
}

fn a_long_row_is_not_lost_in_what_the_result_held(rig: &Rig) -> Outcome {
    const LEN: usize = 3073;
    let (sparse, ones, large) = (Sparse::new(&rig.stream)?, [1.0f32; LEN], 2f32.powi(40));
    let (a, x) = (sparse.csr(2, LEN, &[0, 0, LEN], &Vec::from_iter(0..LEN), &ones)?, rig.other.upload(&ones)?);
    for (old, beta, kept) in [(f32::NAN, 0.0, 0.0), (large, 0.0, 0.0), (large, 1.0 / large, 1.0), (3.0, -1.0, -3.0)] {
        let mut y = rig.other.upload(&[old; 2])?;
        sparse.spmv(1.0, &a, &x, beta, &mut y)?;
        assert_eq!(rig.other.download(&y)?, [kept, kept + LEN as f32], "{beta} times {old}");
    }
    Ok(())
}

fn more_columns_than_a_grid_has_blocks(rig: &Rig) -> Outcome {
    const COLUMNS: usize = 65_540;
    let sparse = Sparse::new(&rig.stream)?;
    let a = sparse.csr(1, 1, &[0, 1], &[0], &[4.0f32])?;
    let values = Vec::from_iter((0..COLUMNS).map(|at| at as f32));
    let (b, mut c, mut x) = (rig.other.upload(&values)?, rig.other.zeros(COLUMNS)?, rig.other.zeros(COLUMNS)?);
    let (from, to) = (Matrix::column_major(&b, 1, COLUMNS), Matrix::row_major(&mut c, 1, COLUMNS));
    sparse.spmm(1.0, sparse.to_coo(&a)?.transposed(), from, 0.0, to)?;
    let (from, to) = (Matrix::row_major(&c, 1, COLUMNS), Matrix::column_major(&mut x, 1, COLUMNS));
    sparse.spsm(1.0, &sparse.factor(&a, Method::Lower)?, from, to)?;
    let (c, x) = (rig.other.download(&c)?, rig.other.download(&x)?);
    assert_eq!(
        (0..COLUMNS).map(|at| (at, c[at], x[at])).find(|&(at, c, x)| c != 4.0 * values[at] || x != values[at]),
        None
    );
    Ok(())
}

fn threads_share_a_matrix_that_is_dropped_with_its_work_queued(rig: &Rig) -> Outcome {
    let handles = [Sparse::new(&rig.stream)?, Sparse::new(&rig.other)?];
    let a = handles[0].csr(2, 2, &[0, 1, 3], &[1, 0, 1], &[1.0, 2.0, 3.0])?;
    // There are more shapes than a matrix keeps plans for.
    let work = |sparse: &Sparse, scale: f64| {
        let (b, mut c) = (rig.other.upload(&[scale; 24])?, rig.other.zeros::<f64>(24)?);
        (1..=12).try_for_each(|n| {
            sparse.spmm(1.0, &a, Matrix::column_major(&b, 2, n), 1.0, Matrix::column_major(&mut c, 2, n))
        })?;
        Ok::<_, gpubind::Error>(c)
    };
    let results = std::thread::scope(|scope| {
        let threads = [0, 1, 2]
            .map(|at| (&handles[at % 2], at as f64 + 1.0))
            .map(|(sparse, scale)| scope.spawn(move || work(sparse, scale)));
        threads.map(|thread| thread.join().expect("no thread panics"))
    });
    drop((a, handles));
    for (result, scale) in results.into_iter().zip([1.0, 2.0, 3.0]) {
        let expected = (1..=12).rev().flat_map(|times| [1.0, 5.0].map(|sum| sum * scale * f64::from(times)));
        assert_eq!(rig.other.download(&result?)?, Vec::from_iter(expected));
    }
    Ok(())
}

/// Two full matrices of 2,048 rows have 2^33 products of entries.
fn large_products_of_more_terms_than_fit_at_once(rig: &Rig) -> Outcome {
    const ORDER: usize = 2048;
    let (_turn, sparse) = (rig.large()?, Sparse::new(&rig.stream)?);
    let a = sparse.csr_from_dense(Matrix::row_major(&rig.other.upload(&vec![1.0f32; ORDER * ORDER])?, ORDER, ORDER))?;
    let square = sparse.spgemm(0.5, &a, &a)?;
    assert!(rig.other.download(&square.column_indices())? == rig.other.download(&a.column_indices())?);
    assert!(rig.other.download(&square.values())?.iter().all(|it| *it == 1024.0));
    Ok(())
}

fn large_matrices_of_as_many_entries_as_are_allowed(rig: &Rig) -> Outcome {
    const ORDER: usize = 1 << 15;
    let (_turn, sparse) = (rig.large()?, Sparse::new(&rig.stream)?);
    let (numbers, values) = (Vec::from_iter(0..=ORDER), Vec::from_iter((0..ORDER).map(|i| (i % 7 + 1) as f32)));
    let column = sparse.csr(ORDER, 1, &numbers, &vec![0; ORDER], &values)?;
    let a = sparse.spgemm(1.0, &column, &sparse.csr(1, ORDER, &[0, ORDER], &numbers[..ORDER], &vec![1.0; ORDER])?)?;
    assert_eq!(a.entries(), 1 << 30);

    let (ones, mut sums) = (rig.other.upload(&vec![1.0f32; 2 * ORDER])?, rig.other.zeros(3 * ORDER)?);
    let expected = Vec::from_iter(values.iter().map(|it| it * ORDER as f32)).repeat(3);
    let mut check = |a: &dyn Factor<f32>| -> Outcome {
        let (mut y, mut c) = sums.split_at_mut(ORDER)?;
        a.spmv(&sparse, 0, [1.0, 0.0], &ones.slice(..ORDER)?, &mut y)?;
        a.spmm(
            &sparse,
            0,
            [1.0, 0.0],
            Matrix::row_major(&ones.view(), ORDER, 2),
            Matrix::column_major(&mut c, ORDER, 2),
        )?;
        assert!(rig.other.download(&sums)? == expected);
        Ok(rig.other.fill(&mut sums, 0.0)?)
    };
    check(&a).and_then(|()| check(&sparse.to_coo(&a)?)).and_then(|()| check(&sparse.to_csc(&a)?))?;
    let mut dense = rig.stream.zeros(ORDER * ORDER)?;
    sparse.to_dense(&a, Matrix::column_major(&mut dense, ORDER, ORDER))?;
    drop(a);
    check(&sparse.csr_from_dense(Matrix::column_major(&dense, ORDER, ORDER))?)
}
