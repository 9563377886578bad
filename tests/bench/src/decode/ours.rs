//! The example's own decoder.

use std::collections::HashMap;

use gpubind::cuda::Device;
use gpubind::portable::{Graph, GraphExec, Stream};

use super::gpt::decoder::{Decoder, Products};
use super::gpt::model::Model;
use super::{Contestant, FIRST_TOKEN};
use crate::Outcome;

pub struct Ours {
    stream: Stream,
    decoder: Decoder,
    graph: Option<GraphExec>,
}

impl Ours {
    pub fn eager(device: &Device, model: &Model<Vec<f32>>) -> Outcome<Self> {
        let stream = device.stream()?.into();
        Ok(Self { decoder: Decoder::new(&stream, model, Products::One)?, stream, graph: None })
    }

    pub fn captured(device: &Device, model: &Model<Vec<f32>>, products: Products) -> Outcome<Self> {
        let stream = device.stream()?.into();
        let mut decoder = Decoder::new(&stream, model, products)?;
        let graph = stream.capture(|| decoder.step(&stream))?;
        let (nodes, path) = (graph.nodes()?.len(), longest_path(&graph)?);
        println!("Products::{products:?}: {nodes} nodes, {} edges, and {path} nodes in a row", graph.edges()?.len());
        Ok(Self { stream, decoder, graph: Some(graph.instantiate()?) })
    }
}

fn longest_path(graph: &Graph) -> Outcome<usize> {
    // A capture's edges run from older nodes to newer ones.
    let (mut edges, mut depths) = (graph.edges()?, HashMap::new());
    edges.sort();
    for (from, to) in edges {
        let depth = (depths.get(&from).unwrap_or(&1) + 1).max(*depths.get(&to).unwrap_or(&1));
        depths.insert(to, depth);
    }
    Ok(depths.into_values().max().unwrap_or(1))
}

impl Contestant for Ours {
    fn restart(&mut self) -> Outcome {
        self.decoder.restart(&self.stream)?;
        Ok(self.decoder.feed(&self.stream, FIRST_TOKEN)?)
    }

    fn step(&mut self) -> Outcome {
        match &self.graph {
            Some(graph) => Ok(self.stream.replay(graph)?),
            None => Ok(self.decoder.step(&self.stream)?),
        }
    }

    fn token(&self) -> Outcome<u32> {
        Ok(self.decoder.token(&self.stream)?)
    }

    fn logits(&self) -> Outcome<Vec<u32>> {
        Ok(self.decoder.logits(&self.stream)?.into_iter().map(f32::to_bits).collect())
    }
}
