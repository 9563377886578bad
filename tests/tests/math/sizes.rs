//! BLAS on operands that no one call may span: with a small bound anywhere, and past 2^31 and 2^32 on a large GPU.

use gpubind::portable::blas::{Blas, Matrix, Strided};
use gpubind::portable::{Buffer, Pod};
use gpubind_tests::needs::Outcome;
use half::f16;

use crate::{G2, G4, Rig, assert_close, blas};

crate::cases![
    vectors_are_right_however_they_are_cut,
    products_are_right_however_they_are_cut,
    a_sum_of_halves_is_rounded_once_however_it_is_cut,
    a_step_that_is_never_taken_may_have_any_size,
    large_vectors_are_right,
    large_strides_are_right,
    large_leading_dimensions_are_right,
    large_leading_dimensions_of_halves_are_right,
    large_dense_products_are_right,
    large_sums_of_halves_are_right,
    large_batches_are_right,
];

fn vectors_are_right_however_they_are_cut(rig: &Rig) -> Outcome {
    rig.with_most(64, || blas::vectors::<f32>(rig).and_then(|()| blas::vectors::<f64>(rig)))
}

fn products_are_right_however_they_are_cut(rig: &Rig) -> Outcome {
    // Two lines of a matrix, and two matrices.
    for most in [20, 200] {
        rig.with_most(most, || blas::products::<f32>(rig).and_then(|()| blas::mixed(rig, f16::from_f64)))?;
    }
    Ok(())
}

fn a_step_that_is_never_taken_may_have_any_size(rig: &Rig) -> Outcome {
    let (blas, x, mut y) = (Blas::new(&rig.stream)?, rig.other.upload(&[2f32, 3.0])?, rig.other.upload(&[1f32; 2])?);
    blas.axpy(1.0, Strided::new(&x, usize::MAX), Strided::new(&mut y, G4))?;
    let column = Matrix::column_major(&x, 2, 1).with_leading_dimension(usize::MAX).batched(1, usize::MAX);
    let result = Matrix::column_major(&mut y, 2, 1).with_leading_dimension(G4);
    blas.gemm(1.0, column, Matrix::row_major(&x, 1, 1), 1.0, result)?;
    blas.gemv(1.0, column, Strided::new(&x, G2), 1.0, &mut y)?;
    assert_eq!(rig.other.download(&y)?, [11.0, 13.0]);
    Ok(())
}

fn put<T: Pod>(rig: &Rig, data: &mut Buffer<T>, at: usize, value: T) -> gpubind::Result<()> {
    rig.other.upload_into(&[value], &mut data.slice_mut(at..=at)?)
}

fn pick<T: Pod>(rig: &Rig, data: &Buffer<T>, places: impl IntoIterator<Item = usize>) -> gpubind::Result<Vec<T>> {
    places.into_iter().map(|at| Ok(rig.other.download(&data.slice(at..=at)?)?[0])).collect()
}

fn filled<T: Pod>(rig: &Rig, len: usize, value: T) -> gpubind::Result<Buffer<T>> {
    let mut data = rig.other.zeros(len)?;
    rig.other.fill(&mut data, value).map(|()| data)
}

/// The first, the last, and those around each multiple of 2^30.
fn edges(len: usize) -> Vec<usize> {
    let around = (1..=4).flat_map(|step| [(step << 30) - 1, step << 30]);
    [0].into_iter().chain(around.filter(|at| at + 1 < len)).chain([len - 1]).collect()
}

fn large_vectors_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas) = (rig.large()?, Blas::new(&rig.stream)?);
    for len in [G2 - 1, G2 + 5, G4 + 5] {
        let (mut x, mut y, places) = (rig.other.zeros::<f32>(len)?, filled(rig, len, 1f32)?, edges(len));
        places.iter().try_for_each(|at| put(rig, &mut x, *at, 3.0))?;
        let count = places.len() as f64;
        assert_close(&[blas.dot(&x, &y)?, blas.nrm2(&x)?], &[3.0 * count, 3.0 * count.sqrt()]);
        blas.axpy(2.0, &x, &mut y)?;
        blas.scal(-1.0, &mut y)?;
        assert_eq!(pick(rig, &y, places.clone())?, vec![-7.0; places.len()]);
        assert_eq!(pick(rig, &y, [1, len / 3, len - 2])?, [-1.0; 3]);
    }
    Ok(())
}

fn large_strides_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas) = (rig.large()?, Blas::new(&rig.stream)?);
    let mut x = filled(rig, G4 + 64, f32::NAN)?;
    for stride in [(1 << 28) + 1, (1 << 30) + 8, G2 + 8, G4 + 8] {
        let places = (0..x.len()).step_by(stride);
        let (len, none) = (places.len(), rig.other.zeros::<f32>(0)?);
        let (ones, square) = (filled(rig, len, 1f32)?, filled(rig, len * len, 1f32)?);
        blas.gemv(1.0, Matrix::column_major(&none, len, 0), &none, 0.0, Strided::new(&mut x, stride))?;
        blas.axpy(1.0, &ones, Strided::new(&mut x, stride))?;
        blas.scal(2.0, Strided::new(&mut x, stride))?;
        blas.gemv(1.0, Matrix::column_major(&square, len, len), &ones, 1.0, Strided::new(&mut x, stride))?;
        let each = len as f64 + 2.0;
        assert_close(&pick(rig, &x, places)?, &vec![each; len]);
        let mut y = rig.other.zeros::<f32>(len)?;
        blas.gemv(1.0, Matrix::row_major(&square, len, len), Strided::new(&x, stride), 0.0, &mut y)?;
        let found = [blas.dot(Strided::new(&x, stride), &ones)?, blas.nrm2(Strided::new(&x, stride))?];
        assert_close(&found, &[each * len as f64, each * (len as f64).sqrt()]);
        assert_close(&rig.other.download(&y)?, &vec![each * len as f64; len]);
    }
    Ok(())
}

/// Matrices of a few elements, which may lie far apart.
#[derive(Clone, Copy, Debug)]
struct Sparse {
    shape: [usize; 2],
    by_rows: bool,
    leading: usize,
    stride: usize,
    count: usize,
}

impl Sparse {
    /// The matrix, the row, the column and the index of each element.
    fn elements(self) -> impl Iterator<Item = [usize; 4]> {
        let [rows, columns] = self.shape;
        (0..self.count * rows * columns).map(move |at| {
            let (matrix, row, column) = (at / rows / columns, at % rows, at / rows % columns);
            let (line, place) = if self.by_rows { (row, column) } else { (column, row) };
            [matrix, row, column, matrix * self.stride + line * self.leading + place]
        })
    }

    fn of<D>(self, data: D) -> Matrix<D> {
        let new = if self.by_rows { Matrix::row_major } else { Matrix::column_major };
        new(data, self.shape[0], self.shape[1]).with_leading_dimension(self.leading).batched(self.count, self.stride)
    }
}

/// Gives each operand in turn a span just under 2^31, just over it, and over 2^32, in lines and in matrices.
fn sparse_products<T: Pod + Into<f64>>(
    rig: &Rig,
    convert: fn(f64) -> T,
    multiply: impl Fn([Sparse; 3], &mut [Buffer<T>; 3]) -> gpubind::Result<()>,
) -> Outcome {
    let value = |side: usize, [matrix, row, column, _]: [usize; 4]| ((side + matrix + 2 * row + 3 * column) % 5) as f64;
    let small = || rig.other.zeros::<T>(200);
    let (mut all, mut far) = ([small()?, small()?, small()?], filled(rig, G4 + 400, convert(f64::NAN))?);
    let shapes = [[4, 1, 5], [1, 4, 5], [3, 2, 2], [5, 5, 5]];
    for ([m, n, k], case) in shapes.into_iter().flat_map(|shape| (0..36).map(move |case| (shape, case))) {
        let (wide, by_rows, count, span) =
            (case % 3, case / 3 % 2 == 1, 1 + case / 6 % 2, [G2 - 200, G2, G4][case / 12]);
        let mut sides = [[m, k], [k, n], [m, n]].map(|shape| Sparse { shape, by_rows, leading: 8, stride: 64, count });
        let lines = sides[wide].shape[usize::from(!by_rows)];
        match count {
            1 => sides[wide].leading = span / (lines - 1).max(1) + 8,
            _ => sides[wide].stride = span + 8,
        }
        std::mem::swap(&mut all[wide], &mut far);
        for (side, data) in all.iter_mut().enumerate() {
            sides[side].elements().try_for_each(|it| put(rig, data, it[3], convert(value(side, it))))?;
        }
        let found = multiply(sides, &mut all).and_then(|()| pick(rig, &all[2], sides[2].elements().map(|it| it[3])));
        let found = Vec::<f64>::from_iter(found.map_err(|it| format!("{sides:?}: {it}"))?.into_iter().map(Into::into));
        let expected = sides[2].elements().map(|it @ [matrix, i, j, _]| {
            (0..k).map(|l| value(0, [matrix, i, l, 0]) * value(1, [matrix, l, j, 0])).sum::<f64>() - value(2, it)
        });
        assert_eq!(found, Vec::from_iter(expected), "{sides:?}");
        std::mem::swap(&mut all[wide], &mut far);
    }
    Ok(())
}

fn large_leading_dimensions_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas) = (rig.large()?, Blas::new(&rig.stream)?);
    let narrow = |value| value as f32;
    sparse_products(rig, narrow, |[a, b, c], [x, y, z]| blas.gemm(1.0, a.of(&*x), b.of(&*y), -1.0, c.of(z)))?;
    // Each column of each result is a product with a vector.
    sparse_products(rig, narrow, |[a, b, c], [x, y, z]| {
        let down = |side: Sparse| if side.by_rows { side.leading } else { 1 };
        let starts = |side: Sparse| side.elements().filter(|it| it[1] == 0);
        let range = |side: Sparse, start: usize| start..=start + (side.shape[0] - 1) * down(side);
        starts(b).zip(starts(c)).try_for_each(|([matrix, .., from], [.., to])| {
            let (matrix, from, mut to) =
                (x.slice(matrix * a.stride..)?, y.slice(range(b, from))?, z.slice_mut(range(c, to))?);
            let (a, from) = (a.of(&matrix).batched(1, 0), Strided::new(&from, down(b)));
            blas.gemv(1.0, a, from, -1.0, Strided::new(&mut to, down(c)))
        })
    })
}

fn large_leading_dimensions_of_halves_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas) = (rig.large()?, Blas::new(&rig.stream)?);
    sparse_products(rig, f16::from_f64, |[a, b, c], [x, y, z]| {
        blas.gemm_mixed(1.0, a.of(&*x), b.of(&*y), -1.0, c.of(z))
    })
}

fn large_dense_products_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas) = (rig.large()?, Blas::new(&rig.stream)?);
    let (side, two) = ((1 << 16) + 8, rig.other.upload(&[2f32])?);
    let (mut a, ones) = (filled(rig, side * side, 1f32)?, filled(rig, 2 * side, 1f32)?);
    put(rig, &mut a, side * side - 1, 3.0)?;
    let sums = [vec![side as f32; side - 1], vec![side as f32 + 2.0]].concat();
    for matrix in [Matrix::column_major(&a, side, side), Matrix::row_major(&a, side, side)] {
        let mut y = filled(rig, 2 * side, f32::NAN)?;
        blas.gemv(1.0, matrix, &ones.slice(..side)?, 0.0, &mut y.slice_mut(..side)?)?;
        assert!(rig.other.download(&y.slice(..side)?)? == sums);
        blas.gemm(1.0, matrix, Matrix::column_major(&ones, side, 2), 0.0, Matrix::column_major(&mut y, side, 2))?;
        assert!(rig.other.download(&y)? == sums.repeat(2));
    }
    // Each dimension in turn passes 2^31.
    let (len, two) = (G2 + 8, Matrix::column_major(&two, 1, 1));
    let (from, mut to) = a.split_at_mut(len)?;
    blas.gemm(1.0, Matrix::column_major(&from, len, 1), two, 1.0, Matrix::column_major(&mut to, len, 1))?;
    blas.gemm(1.0, two, Matrix::column_major(&from, 1, len), 1.0, Matrix::column_major(&mut to, 1, len))?;
    assert_eq!(pick(rig, &a, edges(len).iter().map(|at| len + at))?, vec![5.0; edges(len).len()]);
    rig.other.fill(&mut a.slice_mut(..len)?, 0.0)?;
    edges(len).into_iter().try_for_each(|at| put(rig, &mut a, at, 1.0))?;
    let (row, column, mut sum) = (a.slice(..len)?, a.slice(len..)?, rig.other.zeros::<f32>(1)?);
    let (row, column) = (Matrix::row_major(&row, 1, len), Matrix::column_major(&column, len, 1));
    blas.gemm(1.0, row, column, 0.0, Matrix::column_major(&mut sum, 1, 1))?;
    assert_eq!(rig.other.download(&sum)?, [5.0 * edges(len).len() as f32]);
    Ok(())
}

fn a_sum_of_halves_is_rounded_once_however_it_is_cut(rig: &Rig) -> Outcome {
    let blas = Blas::new(&rig.stream)?;
    rig.with_most(64, || [[23, 2, 7], [2, 23, 7], [19, 21, 8]].iter().try_for_each(|it| cancel(rig, &blas, *it)))
}

fn large_sums_of_halves_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas, side) = (rig.large()?, Blas::new(&rig.stream)?, (1 << 16) + 8);
    [[16, 16, 1 << 16], [side, 2, side], [2, side, side]].iter().try_for_each(|it| cancel(rig, &blas, *it))?;
    let (len, mut sum) = (G2 + 8, filled(rig, 1, f16::NAN)?);
    let mut x = rig.other.zeros::<f16>(len)?;
    edges(len).into_iter().try_for_each(|at| put(rig, &mut x, at, f16::ONE))?;
    let (row, column) = (Matrix::column_major(&x, 1, len), Matrix::column_major(&x, len, 1));
    blas.gemm_mixed(1.0, row, column, 0.0, Matrix::column_major(&mut sum, 1, 1))?;
    assert_eq!(rig.other.download(&sum)?[0].to_f32(), edges(len).len() as f32);
    Ok(())
}

/// The first term of each sum is too large for an `f16`, and the last takes it back.
fn cancel(rig: &Rig, blas: &Blas, [m, n, k]: [usize; 3]) -> Outcome {
    let (mut a, mut b) = (rig.other.zeros::<f16>(m * k)?, filled(rig, k * n, f16::from_f32(512.0))?);
    rig.other.fill(&mut a.slice_mut(..m)?, f16::from_f32(512.0))?;
    rig.other.fill(&mut a.slice_mut(m * (k - 1)..)?, f16::from_f32(-512.0))?;
    // What remains differs from row to row and from column to column.
    let ramp = |len| Vec::from_iter((0..len).map(|at| f16::from_f32((at % 31) as f32)));
    rig.other.upload_into(&ramp(m), &mut a.slice_mut(m..2 * m)?)?;
    rig.other.upload_into(&ramp(n), &mut b.slice_mut(n..2 * n)?)?;
    let expected = Vec::from_iter((0..m * n).map(|at| (at % m % 31 * (at / m % 31)) as f32));
    let (a, b) = (Matrix::column_major(&a, m, k), Matrix::row_major(&b, k, n));
    let (mut narrow, mut wide) = (filled(rig, m * n, f16::NAN)?, filled(rig, m * n, f32::NAN)?);
    blas.gemm_mixed(1.0, a, b, 0.0, Matrix::column_major(&mut wide, m, n))?;
    assert!(rig.other.download(&wide)? == expected, "{m} by {n} by {k}");
    blas.gemm_mixed(1.0, a, b, 0.0, Matrix::column_major(&mut narrow, m, n))?;
    assert!(rig.other.download(&narrow)?.into_iter().map(f16::to_f32).eq(expected), "{m} by {n} by {k}");
    Ok(())
}

fn large_batches_are_right(rig: &Rig) -> Outcome {
    let (_turn, blas) = (rig.large()?, Blas::new(&rig.stream)?);
    let three = rig.other.upload(&[3f32])?;
    for count in [65_536, G2 + 5] {
        let (a, mut c) = (filled(rig, count, 2f32)?, filled(rig, count, 1f32)?);
        let batch = Matrix::row_major(&a, 1, 1).batched(count, 1);
        blas.gemm(1.0, batch, batch, 1.0, Matrix::column_major(&mut c, 1, 1).batched(count, 1))?;
        blas.gemm(
            1.0,
            batch,
            Matrix::row_major(&three, 1, 1),
            1.0,
            Matrix::column_major(&mut c, 1, 1).batched(count, 1),
        )?;
        assert_eq!(
            pick(rig, &c, edges(count).into_iter().chain([65_534, 65_535]))?,
            vec![11.0; edges(count).len() + 2]
        );
    }
    Ok(())
}
