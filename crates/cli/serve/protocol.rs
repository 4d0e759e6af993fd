//! UM-Bridge 1.0: from a request's path and JSON to the reply's. Each model has one input and one output.

use driftwell_inference::Model;
use serde::Deserialize;
use serde_json::{Value, json};

const MODELS: [&str; 2] = ["forward", "posterior"];
const ENDPOINTS: [&str; 7] = [
    "/InputSizes",
    "/OutputSizes",
    "/ModelInfo",
    "/Evaluate",
    "/Gradient",
    "/ApplyJacobian",
    "/ApplyHessian",
];

pub struct Refusal {
    pub status: u16,
    pub kind: &'static str,
    pub message: String,
}

impl Refusal {
    pub fn invalid(message: String) -> Self {
        Self { status: 400, kind: "InvalidInput", message }
    }

    fn unsolvable() -> Self {
        Self {
            status: 500,
            kind: "InvalidOutput",
            message: "the equation cannot be solved at this input".into(),
        }
    }

    pub fn reply(&self) -> Value {
        json!({ "error": { "type": self.kind, "message": self.message } })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Call {
    name: String,
    #[serde(default)]
    input: Vec<Vec<f64>>,
    out_wrt: Option<usize>,
    in_wrt: Option<usize>,
    #[serde(default)]
    sens: Vec<f64>,
    #[serde(default)]
    vec: Vec<f64>,
}

impl Call {
    fn point(&self, model: &Model) -> Result<&[f64], Refusal> {
        match &self.input[..] {
            [point] => sized("input[0]", point, model.dimension()),
            other => {
                Err(Refusal::invalid(format!("input has {} vectors, but the model takes 1", other.len())))
            }
        }
    }

    /// The point at which a derivative is taken.
    fn derivative_at(&self, model: &Model) -> Result<&[f64], Refusal> {
        if [self.out_wrt, self.in_wrt] != [Some(0); 2] {
            return Err(Refusal::invalid("outWrt and inWrt must be 0".into()));
        }
        self.point(model)
    }
}

fn sized<'a>(key: &str, values: &'a [f64], length: usize) -> Result<&'a [f64], Refusal> {
    if values.len() == length {
        return Ok(values);
    }
    Err(Refusal::invalid(format!("{key} has the length {}, but must have {length}", values.len())))
}

/// JSON has no number for what is not finite.
fn finite<E>(values: Result<Vec<f64>, E>) -> Result<Vec<f64>, Refusal> {
    values.ok().filter(|values| values.iter().all(|value| value.is_finite())).ok_or_else(Refusal::unsolvable)
}

fn density_and_gradient(model: &Model, point: &[f64]) -> Result<(f64, Vec<f64>), Refusal> {
    let (densities, gradient) = model.log_density_and_gradient(point);
    Some((densities[0], gradient)).filter(|both| both.0.is_finite()).ok_or_else(Refusal::unsolvable)
}

pub fn answer(model: &Model, method: &str, path: &str, body: &[u8]) -> Result<Value, Refusal> {
    let models = &MODELS[usize::from(model.observations() == 0)..];
    if (method, path) == ("GET", "/Info") {
        return Ok(json!({ "protocolVersion": 1.0, "models": models }));
    }
    if method != "POST" || !ENDPOINTS.contains(&path) {
        let message = format!("there is no {method} {path}; GET /Info, or POST to {}", ENDPOINTS.join(", "));
        return Err(Refusal { status: 404, kind: "UnsupportedFeature", message });
    }
    let call: Call = serde_json::from_slice(body)
        .map_err(|error| Refusal::invalid(format!("the request's JSON: {error}")))?;
    if !models.contains(&call.name.as_str()) {
        let message = format!("there is no model {:?}; there are {models:?}", call.name);
        return Err(Refusal { status: 400, kind: "ModelNotFound", message });
    }
    let is_forward = call.name == MODELS[0];
    let outputs = if is_forward { model.observations() } else { 1 };
    let has_slopes = !is_forward || model.has_jacobian();
    Ok(match path {
        "/InputSizes" => json!({ "inputSizes": [model.dimension()] }),
        "/OutputSizes" => json!({ "outputSizes": [outputs] }),
        "/ModelInfo" => {
            json!({ "support": { "Evaluate": true, "Gradient": has_slopes, "ApplyJacobian": has_slopes, "ApplyHessian": false } })
        }
        "/Evaluate" if is_forward => json!({ "output": [finite(model.forward(call.point(model)?))?] }),
        "/Evaluate" => json!({ "output": [[density_and_gradient(model, call.point(model)?)?.0]] }),
        "/Gradient" if has_slopes => {
            let (point, weights) = (call.derivative_at(model)?, sized("sens", &call.sens, outputs)?);
            let output = match is_forward {
                true => model.jacobian_transpose_times(point, weights),
                false => {
                    Ok(density_and_gradient(model, point)?.1.iter().map(|slope| weights[0] * slope).collect())
                }
            };
            json!({ "output": finite(output)? })
        }
        "/ApplyJacobian" if has_slopes => {
            let (point, direction) =
                (call.derivative_at(model)?, sized("vec", &call.vec, model.dimension())?);
            let output = match is_forward {
                true => model.jacobian_times(point, direction),
                false => Ok(vec![
                    density_and_gradient(model, point)?.1.iter().zip(direction).map(|(a, b)| a * b).sum(),
                ]),
            };
            json!({ "output": finite(output)? })
        }
        _ => {
            return Err(Refusal {
                status: 400,
                kind: "UnsupportedFeature",
                message: format!("{} is not supported", &path[1..]),
            });
        }
    })
}
