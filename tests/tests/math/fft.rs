//! Transforms against their definition, in `f64` on the host.

use std::f64::consts::TAU;

use gpubind::ErrorKind::OutOfMemory;
use gpubind::portable::Buffer;
use gpubind::portable::fft::{Complex, ComplexPlan, RealPlan};
use gpubind_tests::needs::Outcome;
use gpubind_tests::scenarios::rig::refused;

use crate::{G2, G4, Number, Rig, assert_close, invalid, narrow, noise};

crate::cases![
    transforms_match_the_host,
    a_batch_is_right_however_it_is_cut,
    sizes_that_do_not_fit_the_plan_are_refused,
    large_complex_transforms_are_right,
    large_real_transforms_are_right,
];

/// The forward transform, one axis after another.
fn transform(shape: &[usize], mut data: Vec<Complex<f64>>) -> Vec<Complex<f64>> {
    let mut step = 1;
    for &size in shape.iter().rev() {
        let element = |at: usize| {
            let frequency = at / step % size;
            (0..size).fold([0.0; 2], |[real, imaginary], place| {
                let [a, b] = data[at - frequency * step + place * step];
                let (sin, cos) = (-TAU * (frequency * place) as f64 / size as f64).sin_cos();
                [real + a * cos - b * sin, imaginary + a * sin + b * cos]
            })
        };
        data = (0..data.len()).map(element).collect();
        step *= size;
    }
    data
}

fn transforms_match_the_host(rig: &Rig) -> Outcome {
    let shapes: [(&[usize], usize); 6] =
        [(&[16], 1), (&[15], 3), (&[1], 2), (&[3, 8], 1), (&[4, 5], 2), (&[2, 3, 5], 2)];
    for (shape, batch) in shapes {
        compare::<f32>(rig, shape, batch)?;
        compare::<f64>(rig, shape, batch)?;
    }
    Ok(())
}

fn a_batch_is_right_however_it_is_cut(rig: &Rig) -> Outcome {
    rig.with_most(16, || compare::<f32>(rig, &[5], 7).and_then(|()| compare::<f64>(rig, &[2, 4], 5)))
}

/// The last transform of the batch gets a pulse, whose spectrum is 1 at frequency 0 and has that size everywhere.
fn large_complex_transforms_are_right(rig: &Rig) -> Outcome {
    let _turn = rig.large()?;
    let shapes: [(&[usize], usize); 3] =
        [(&[64], G4 / 64 + 3), (&[131], G2 / 131 + 3), (&[1 << 10, 1 << 10, 1 << 11], 1)];
    for (shape, batch) in shapes {
        let (plan, size) = (ComplexPlan::<f32>::new(&rig.stream, shape, batch)?, shape.iter().product::<usize>());
        let (mut data, len) = (rig.other.zeros::<Complex<f32>>(size * batch)?, size * batch);
        rig.other.upload_into(&[[1.0, 0.0]], &mut data.slice_mut(len - 1..)?)?;
        plan.forward_in_place(&mut data)?;
        let sizes = rig.other.download(&data.slice(len - 64..)?)?.into_iter().map(|[a, b]| a.hypot(b));
        assert_close(&Vec::from_iter(sizes), &[1.0; 64]);
        assert_close(&rig.other.download(&data.slice(len - size..=len - size)?)?[0], &[1.0, 0.0]);
        plan.inverse_in_place(&mut data)?;
        assert_close(&[rig.other.download(&data.slice(len - 1..)?)?[0][0] / size as f32], &[1.0]);
    }
    Ok(())
}

fn large_real_transforms_are_right(rig: &Rig) -> Outcome {
    let _turn = rig.large()?;
    let shapes: [(&[usize], usize); 2] = [(&[63], G4 / 63 + 3), (&[1 << 10, 1 << 10, 1 << 11], 1)];
    for (shape, batch) in shapes {
        let (plan, size) = (RealPlan::<f32>::new(&rig.stream, shape, batch)?, shape.iter().product::<usize>());
        let (mut data, mut spectrum) = (rig.other.zeros(plan.real_len())?, rig.other.zeros(plan.complex_len())?);
        let last = size * batch - 1;
        rig.other.upload_into(&[1.0], &mut data.slice_mut(last..)?)?;
        plan.forward(&mut data, &mut spectrum)?;
        let [a, b] = rig.other.download(&spectrum.slice(plan.complex_len() - 1..)?)?[0];
        plan.inverse(&mut spectrum, &mut data)?;
        let ends = rig.other.download(&data.slice(last - 1..)?)?;
        assert_close(&[a.hypot(b), ends[0] / size as f32, ends[1] / size as f32], &[1.0, 0.0, 1.0]);
    }
    Ok(())
}

fn compare<T: Number>(rig: &Rig, shape: &[usize], batch: usize) -> Outcome {
    let (size, last) = (shape.iter().product::<usize>(), shape[shape.len() - 1]);
    let parts = |data: &Buffer<Complex<T>>| rig.other.download(data).map(Vec::into_flattened);
    let scaled = |values: &[f64]| Vec::from_iter(values.iter().map(|value| value * size as f64));

    let (plan, signal) = (ComplexPlan::<T>::new(&rig.stream, shape, batch)?, noise(2 * size * batch, 1));
    let expected = transform(shape, signal.as_chunks().0.to_vec()).into_flattened();
    let upload = || rig.other.upload::<Complex<T>>(narrow(&signal).as_chunks().0);
    let (mut data, mut spectrum) = (upload()?, rig.other.zeros(plan.complex_len())?);
    plan.forward(&mut data, &mut spectrum)?;
    assert_close(&parts(&spectrum)?, &expected);
    plan.inverse(&mut spectrum, &mut data)?;
    assert_close(&parts(&data)?, &scaled(&signal));
    data = upload()?;
    plan.forward_in_place(&mut data)?;
    assert_close(&parts(&data)?, &expected);
    plan.inverse_in_place(&mut data)?;
    plan.close()?;
    assert_close(&parts(&data)?, &scaled(&signal));

    let plan = RealPlan::<T>::new(&rig.stream, shape, batch)?;
    let signal = noise(plan.real_len(), 2);
    let whole = transform(shape, signal.iter().map(|value| [*value, 0.0]).collect());
    let expected = Vec::from_iter(whole.chunks(last).flat_map(|row| row[..last / 2 + 1].as_flattened()).copied());
    let (mut data, mut spectrum) = (rig.other.upload(&narrow::<T>(&signal))?, rig.other.zeros(plan.complex_len())?);
    plan.forward(&mut data, &mut spectrum)?;
    assert_close(&parts(&spectrum)?, &expected);
    plan.inverse(&mut spectrum, &mut data)?;
    plan.close()?;
    assert_close(&rig.other.download(&data)?, &scaled(&signal));
    Ok(())
}

fn sizes_that_do_not_fit_the_plan_are_refused(rig: &Rig) -> Outcome {
    let plan = |shape: &[usize], batch| ComplexPlan::<f32>::new(&rig.stream, shape, batch);
    invalid(plan(&[], 1), "1 to 3 sizes, not 0");
    invalid(plan(&[2; 4], 1), "1 to 3 sizes, not 4");
    for (shape, batch) in [([4, 0], 1), ([4, 4], 0), ([usize::MAX, 2], usize::MAX)] {
        invalid(plan(&shape, batch), "a plan has 1 to");
    }
    refused(plan(&[1 << 25, 1 << 25], 1), OutOfMemory, &["larger than the device"]);
    let (mut real, mut complex) = (rig.other.zeros::<f32>(9)?, rig.other.zeros::<Complex<f32>>(5)?);
    invalid(plan(&[4], 2)?.forward_in_place(&mut complex), "the input has 5 elements, and the plan needs 8");
    let plan = RealPlan::new(&rig.stream, &[8], 1)?;
    invalid(plan.inverse(&mut complex, &mut real), "the output has 9 elements, and the plan needs 8");
    invalid(plan.forward(&mut real.slice_mut(1..)?, &mut complex), "the input is not aligned to 8 bytes");
    Ok(())
}
