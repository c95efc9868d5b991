from django.apps import AppConfig


class TerraformOpsConfig(AppConfig):
    name = "terraform_ops"
    verbose_name = "Terraform"

    def ready(self) -> None:
        from jobs.handlers import register
        from terraform_ops.handlers import TerraformDeploy, TerraformDestroy
        from terraform_ops.onboarding.checking import CheckOnboarded
        from terraform_ops.parsing import ParseState
        from terraform_ops.publishing import PrepareSource
        from terraform_ops.servers.power import PowerServer
        from terraform_ops.servers.syncing import SyncVMs

        register(TerraformDeploy(), TerraformDestroy(), ParseState(), PrepareSource())
        register(SyncVMs(), PowerServer(), CheckOnboarded())
