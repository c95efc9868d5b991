from django.apps import AppConfig


class OrdersConfig(AppConfig):
    name = "orders"

    def ready(self) -> None:
        from jobs.handlers import register
        from orders.deleting import DeleteResource
        from orders.deploying import DeployBlueprint

        register(DeployBlueprint(), DeleteResource())
