import wit_world


class WitWorld(wit_world.WitWorld):
    def greet(self, name, numbers):
        print("greeting", name, flush=True)
        return f"{name} {sum(n * n for n in numbers)}"
