"""libraries.py JOB SETTING: short jobs in Python's libraries, which one setting or the environment slows."""

import sys
import time

import numpy


def smooth(field, rounds):
    for _ in range(rounds):
        field = numpy.sqrt(field * field + 1.0) * 0.5
    return field


def save_field(file, step, field, level):
    file.create_dataset(str(step), data=field, compression=level or None)


def compression(level):
    import h5py
    from mpi4py import MPI

    field = numpy.random.default_rng(1).random(60000)
    yield
    with h5py.File(f"fields.{MPI.COMM_WORLD.rank}.h5", "w") as file:
        for step in range(40):
            smooth(field, 150)
            if MPI.COMM_WORLD.rank == 0:
                save_field(file, step, field, level)
            MPI.COMM_WORLD.barrier()


def read_column(table, column):
    return table[:, column]


def chunk_cache(megabytes):
    import h5py

    with h5py.File("table.h5", "w") as file:
        file.create_dataset("table", data=numpy.ones((2000, 2000)), chunks=(50, 2000))
    field = numpy.ones(10000)
    yield
    with h5py.File("table.h5", rdcc_nbytes=megabytes << 20) as file:
        table = file["table"]
        for column in range(200):
            read_column(table, column)
            smooth(field, 150)


def products(_):
    matrix = numpy.ones((800, 800))
    yield
    for _ in range(45):
        matrix @ matrix


def temporaries(_):
    field = numpy.ones(200000)
    yield
    for _ in range(50):
        smooth(field, 12)
        smooth(field[:4000], 1200)


def train(workers, rounds, save_every):
    import torch

    class Images(torch.utils.data.Dataset):
        def __len__(self):
            return 60

        def __getitem__(self, index):
            return torch.from_numpy(smooth(numpy.ones((256, 512), "f"), rounds))

    model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(4)))
    yield
    for step, batch in enumerate(torch.utils.data.DataLoader(Images(), batch_size=None, num_workers=workers)):
        model(batch).sum().backward()
        if step % save_every == 0:
            save_checkpoint(torch, model)


def save_checkpoint(torch, model):
    torch.save([model.state_dict(), [weights.grad for weights in model.parameters()]], "model.pt")


def loader(rounds):
    return train(1, rounds, 1000)


def checkpoints(every):
    return train(0, 1, every)


def epochs(workers):
    import torch

    images = torch.utils.data.TensorDataset(torch.ones(16, 256, 512))
    context = "spawn" if workers else None
    batches = torch.utils.data.DataLoader(images, num_workers=workers, multiprocessing_context=context)
    model = torch.nn.Sequential(*(torch.nn.Linear(512, 512) for _ in range(6)))
    yield
    for _ in range(2):
        for (batch,) in batches:
            model(batch).sum().backward()


def activations(_):
    import torch

    batch = torch.ones(160000, 64)
    model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.GELU(), torch.nn.LayerNorm(64))
    yield
    with torch.no_grad():
        for _ in range(44):
            model(batch)


def plot_field(figure, dots):
    figure.savefig("field.png", dpi=dots)


def plots(dots):
    from matplotlib.figure import Figure
    from mpi4py import MPI

    field = numpy.random.default_rng(1).random((200, 300))
    figure = Figure()
    figure.add_axes((0, 0, 1, 1), frameon=False, xticks=[], yticks=[]).imshow(field)
    yield
    for step in range(60):
        smooth(field, 300)
        if MPI.COMM_WORLD.rank == 0 and step % 10 == 5:
            plot_field(figure, dots)
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, field[0], MPI.MAX)


if __name__ == "__main__":
    # Each job yields once, when it is set up.
    job = globals()[sys.argv[1]](int(sys.argv[2]))
    next(job)
    start = time.monotonic()
    next(job, None)
    print("Loop time of", time.monotonic() - start)
