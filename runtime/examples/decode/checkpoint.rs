//! Reads a safetensors file, and the `config.json` beside it.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::gpt::Outcome;
use crate::gpt::model::{Model, Shape};

pub fn read(file: &Path) -> Outcome<Model<Vec<f32>>> {
    let bytes = about(file, fs::read(file))?;
    let tensors = SafeTensors::deserialize(&bytes);
    let tensors = about(file, tensors.map_err(|error| format!("it is not a whole safetensors file: {error}")))?;
    let config = file.with_file_name("config.json");
    let shape = about(&config, shape(&read_json(&config)?))?;
    Model::build(shape, |name, dimensions| about(file, tensor(&tensors, name, dimensions)))
}

pub fn read_json(file: &Path) -> Outcome<Value> {
    let text = about(file, fs::read_to_string(file))?;
    about(file, serde_json::from_str(text.trim_start_matches('\u{feff}')))
}

/// Puts the name of the file before an error.
pub fn about<T>(file: &Path, result: Result<T, impl Display>) -> Outcome<T> {
    result.map_err(|error| format!("{}: {error}", file.display()).into())
}

fn shape(config: &Value) -> Outcome<Shape> {
    // Any other value would need other kernels.
    for (key, needed) in [
        ("model_type", json!("gpt2")),
        ("activation_function", json!("gelu_new")),
        ("layer_norm_epsilon", json!(1e-5)),
        ("scale_attn_weights", json!(true)),
        ("scale_attn_by_inverse_layer_idx", json!(false)),
        ("tie_word_embeddings", json!(true)),
    ] {
        if let Some(found) = config.get(key).filter(|&found| *found != needed) {
            return Err(format!("`{key}` is {found}, and this decoder needs {needed}").into());
        }
    }
    let size = |key: &str| config[key].as_u64().map(|size| size as usize).ok_or(format!("it has no size `{key}`"));
    Ok(Shape {
        layers: size("n_layer")?,
        heads: size("n_head")?,
        width: size("n_embd")?,
        context: size("n_positions")?,
        vocabulary: size("vocab_size")?,
    })
}

fn tensor(tensors: &SafeTensors<'_>, name: &str, dimensions: &[usize]) -> Outcome<Vec<f32>> {
    // A model that was saved with its head has the prefix.
    let tensor = tensors.tensor(name).or_else(|_| tensors.tensor(&format!("transformer.{name}")));
    let tensor = tensor.map_err(|_| format!("it has no tensor `{name}`"))?;
    if tensor.shape() != dimensions {
        return Err(format!("`{name}` is {:?}, and config.json makes it {dimensions:?}", tensor.shape()).into());
    }
    let (words, halves) = (tensor.data().as_chunks().0.iter(), tensor.data().as_chunks().0.iter());
    let values: Vec<f32> = match tensor.dtype() {
        Dtype::F32 => words.map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        Dtype::F16 => halves.map(|&bytes| f16::from_le_bytes(bytes).into()).collect(),
        Dtype::BF16 => halves.map(|&bytes| bf16::from_le_bytes(bytes).into()).collect(),
        other => return Err(format!("`{name}` holds {other}, and not F32, F16 or BF16").into()),
    };
    match values.iter().find(|value| !value.is_finite()) {
        Some(value) => Err(format!("`{name}` holds {value}").into()),
        None => Ok(values),
    }
}
