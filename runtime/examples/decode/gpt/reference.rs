//! The same step on the host, in `f64`.

use std::f64::consts::FRAC_2_PI;
use std::iter::zip;

use super::model::{Affine, Model};

pub struct Reference<'a> {
    model: &'a Model<Vec<f32>>,
    /// For each layer and each token so far: the query, the key and the value, side by side.
    seen: Vec<Vec<Vec<f64>>>,
}

impl<'a> Reference<'a> {
    pub fn new(model: &'a Model<Vec<f32>>) -> Self {
        Self { model, seen: vec![Vec::new(); model.layers.len()] }
    }

    /// The logits of what follows `token`.
    pub fn step(&mut self, token: u32) -> Vec<f64> {
        let (model, width) = (self.model, self.model.shape.width);
        let mut x = vec![0.0; width];
        add(&mut x, 1.0, &model.tokens[token as usize * width..]);
        add(&mut x, 1.0, &model.positions[self.seen[0].len() * width..]);
        for (layer, seen) in zip(&model.layers, &mut self.seen) {
            seen.push(apply(&layer.attention, &normalise(&layer.before_attention, &x)));
            add(&mut x, 1.0, &apply(&layer.after_attention, &attend(seen, width, model.shape.heads)));
            let wide = apply(&layer.expansion, &normalise(&layer.before_expansion, &x));
            add(&mut x, 1.0, &apply(&layer.contraction, &Vec::from_iter(wide.into_iter().map(activate))));
        }
        let x = normalise(&model.before_logits, &x);
        model.tokens.chunks(width).map(|row| dot(&x, row)).collect()
    }
}

/// The first token with the largest logit.
pub fn likeliest<T: PartialOrd>(logits: &[T]) -> u32 {
    (0..logits.len()).fold(0, |best, token| if logits[token] > logits[best] { token } else { best }) as u32
}

fn add(sum: &mut [f64], factor: f64, terms: &[impl Into<f64> + Copy]) {
    zip(sum, terms).for_each(|(sum, &term)| *sum += factor * term.into());
}

fn dot(a: &[f64], b: &[impl Into<f64> + Copy]) -> f64 {
    zip(a, b).map(|(a, &b)| a * b.into()).sum()
}

fn apply(by: &Affine<Vec<f32>>, x: &[f64]) -> Vec<f64> {
    zip(by.weight.chunks(x.len()), &by.bias).map(|(row, &bias)| dot(x, row) + f64::from(bias)).collect()
}

fn normalise(by: &Affine<Vec<f32>>, x: &[f64]) -> Vec<f64> {
    let mean = x.iter().sum::<f64>() / x.len() as f64;
    let deviation = (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / x.len() as f64 + 1e-5).sqrt();
    (0..x.len()).map(|i| (x[i] - mean) / deviation * f64::from(by.weight[i]) + f64::from(by.bias[i])).collect()
}

fn activate(x: f64) -> f64 {
    x / 2.0 * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
}

fn attend(seen: &[Vec<f64>], width: usize, heads: usize) -> Vec<f64> {
    let (mut out, size) = (vec![0.0; width], width / heads);
    for (first, out) in zip((0..).step_by(size), out.chunks_mut(size)) {
        let query = &seen[seen.len() - 1][first..][..size];
        let scores = Vec::from_iter(seen.iter().map(|it| dot(query, &it[width + first..]) / (size as f64).sqrt()));
        let most = scores.iter().copied().fold(f64::MIN, f64::max);
        let total: f64 = scores.iter().map(|score| (score - most).exp()).sum();
        zip(scores, seen).for_each(|(score, it)| add(out, (score - most).exp() / total, &it[2 * width + first..]));
    }
    out
}
