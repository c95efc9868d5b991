# One EC2 instance in the default VPC. Unlike the demo, this needs an AWS account, and costs money there.
groups:
  - name: Cloud

resource_handlers:
  - name: AWS
    type: aws
    serviceaccount: {env: AWS_ACCESS_KEY_ID}
    servicepasswd: {env: AWS_SECRET_ACCESS_KEY}

environments:
  - {name: AWS us-east-1, groups: [Cloud], resource_handler: AWS, parameters: {aws_region: us-east-1}}

parameters:
  - {name: instance_name, label: Name, required: true, pattern: "[A-Za-z0-9-]+", maximum: 60}
  - name: ami
    label: Machine image
    description: The ID of an AMI in the environment's region.
    required: true
    pattern: "ami-[0-9a-f]+"
  - {name: instance_type, required: true, default: t3.micro, options: [t3.micro, t3.small, t3.medium]}

blueprints:
  - name: EC2 instance
    description: One virtual machine, which you can power on and off from its page.
    icon: server
    labels: [aws]
    groups: [Cloud]
    resource_name_template: "{{ instance_name }}"
    build_items:
      - name: Instance
        source: {directory: ./instance}
        variable_maps: [AWS-to-Terraform Variable Map]
        local_variable_map:
          TF_VAR_name: "{{ instance_name }}"
          TF_VAR_ami: "{{ ami }}"
          TF_VAR_instance_type: "{{ instance_type }}"
          TF_VAR_owner: "{{ profile.username }}"
        environments: [AWS us-east-1]
