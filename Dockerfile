FROM python:3.11-slim

# torch.compile needs a C++ compiler, and so does Triton.
RUN apt-get update && apt-get install -y --no-install-recommends g++ && rm -r /var/lib/apt/lists/*

# PyPI's torch brings its own CUDA libraries, so `--gpus all` is all that a GPU needs.
COPY pyproject.toml README.md /src/
COPY backend /src/backend
COPY app /src/app
RUN pip install --no-cache-dir '/src[dicom,heic,onnx,ray]' && rm -r /src

RUN useradd --create-home --uid 1000 bystander \
    && install -d -o bystander -g bystander /audits /cache
USER bystander
ENV HF_HOME=/cache/huggingface TORCH_HOME=/cache/torch XDG_CACHE_HOME=/cache RAY_USAGE_STATS_ENABLED=0
WORKDIR /audits
VOLUME ["/audits", "/cache"]
EXPOSE 8501

ENTRYPOINT ["bystander"]
CMD ["demo", "/audits/demo", "--host", "0.0.0.0"]
